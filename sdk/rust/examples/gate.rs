//! `gate URL RUN...`: asks whether each run's decision may still be acted on.

use std::env;
use std::process::ExitCode;

use glassbox_sdk::{Gate, Ruling};

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let Some((url, runs)) = arguments.split_first() else { return ExitCode::from(2) };
    let gate = env::var("GLASSBOX_API_TOKEN").iter().fold(Gate::new(url), |gate, token| gate.with_token(token));

    let rulings = gate.check_all(&runs.iter().map(String::as_str).collect::<Vec<_>>());
    for Ruling { answer, reasons, .. } in &rulings {
        println!("{answer:?} {}", reasons.join(" "));
    }
    ExitCode::from(u8::from(!rulings.iter().all(Ruling::is_yes)))
}
