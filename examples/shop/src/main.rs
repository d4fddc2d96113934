//! A shop with two agents, whose decisions GlassBox can recall.
//!
//! For each order, [`pricing`] reads `orders.amount` and [`shipping`] reads `orders.country`. The pricing
//! agent takes the amount for euros. One day the warehouse retypes it from an integer to a decimal
//! string, and it comes out that the integers were cents: 1999 meant "19.99". GlassBox holds every
//! price, leaves the shipping decisions alone, and has this same program work the prices out again.
//!
//! Start with [`pricing`]: it shows all that an agent has to do.

mod money;
mod orders;
mod pricing;
mod shipping;
mod telemetry;

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use glassbox_sdk::{Recorder, Replay, ValueStore};

use crate::{
    orders::{Order, Warehouse},
    telemetry::Telemetry,
};

/// A shop's pricing and shipping agents.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Decide on each order, and export the runs as the standard OpenTelemetry variables say.
    Run {
        /// A JSON array of orders.
        #[arg(long, value_name = "FILE")]
        orders: PathBuf,
        /// Keep raw values here, so that the decisions can be replayed.
        #[arg(long, value_name = "DIR")]
        value_store: Option<PathBuf>,
    },
    /// Answer one replay request from standard input.
    Replay,
}

fn main() -> Result<ExitCode> {
    // The exporter's HTTP client brings no cryptography of its own. This fails only if some is installed.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is easy to link")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match Command::parse() {
        Command::Run { orders, value_store } => run(&orders, value_store).map(|()| ExitCode::SUCCESS),
        Command::Replay => replay(),
    }
}

fn run(file: &Path, value_store: Option<PathBuf>) -> Result<()> {
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let orders: Vec<Order> = serde_json::from_slice(&text).context("the orders are malformed")?;

    // An order makes three spans: two runs and a tool call.
    let telemetry = Telemetry::start(orders.len() * 3)?;
    let mut recorder = Recorder::new(telemetry.provider());
    if let Some(directory) = value_store {
        recorder = recorder.with_value_store(ValueStore::new(directory));
    }

    let (warehouse, mut failures) = (Warehouse::new(&orders), 0);
    for order in &orders {
        let price = pricing::run(&recorder, &warehouse, order.ticket()).map(|quote| format!("{} EUR", quote.price));
        let carrier = shipping::run(&recorder, &warehouse, order.ticket()).map(|shipment| shipment.carrier.to_owned());
        for (run_id, decision) in
            [(pricing::run_id(&order.ticket()), price), (shipping::run_id(&order.ticket()), carrier)]
        {
            match decision {
                Ok(decision) => println!("{run_id:<12} {decision}"),
                Err(error) => {
                    eprintln!("{run_id:<12} failed: {error}");
                    failures += 1;
                }
            }
        }
    }
    telemetry.finish()?;
    ensure!(failures == 0, "{failures} of {} decisions failed", orders.len() * 2);
    Ok(())
}

fn replay() -> Result<ExitCode> {
    let (replay, warehouse) = (Replay::read(io::stdin())?, Warehouse::default());
    // The recorder sees how the run ends, and the report tells it.
    match replay.agent() {
        pricing::ID => drop(pricing::run(replay.recorder(), &warehouse, replay.input()?)),
        shipping::ID => drop(shipping::run(replay.recorder(), &warehouse, replay.input()?)),
        other => bail!("this shop has no agent {other}"),
    }
    Ok(replay.report(io::stdout()))
}
