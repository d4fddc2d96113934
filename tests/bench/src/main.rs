//! `glassbox-bench`: times the real binaries, with durability, signing and readback on, beside what
//! the database and the cryptography alone cost on the same machine in the same run.

mod campaign;
mod estate;
mod floor;
mod load;
mod traffic;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use crate::estate::Estate;
use crate::load::Load;

/// Measures GlassBox. Every part shares this machine's processors.
#[derive(Parser)]
struct Bench {
    /// How many receipts to store
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(6_400..))]
    receipts: u32,
    /// Use SQLite in place of the test PostgreSQL server
    #[arg(long)]
    sqlite: bool,
}

fn main() -> ExitCode {
    let bench = Bench::parse();
    glassbox_service::run(async |stop| {
        stop.run_until_cancelled(bench.run()).await.unwrap_or(Ok(()))?;
        Ok(ExitCode::SUCCESS)
    })
}

impl Bench {
    async fn run(self) -> anyhow::Result<()> {
        let estate = Estate::start(self.sqlite).await?;
        let outcome = self.measure(&estate).await;
        outcome.and(estate.stop().await)
    }

    async fn measure(&self, estate: &Estate) -> anyhow::Result<()> {
        let mut load = Load::new(&estate.receiver)?;
        println!("| Measure | Result | Against the floor |\n|---|---|---|");
        let lone = load.send(300, 1, 1).await?;
        let floor = floor::measure(estate).await?;
        row("Floor: receipts a second", format!("{:.0}", floor.receipts_per_second), "");
        row("A lone request, median", format!("{:.1} ms", lone.percentile(50)), "");

        let of_floor = |rate: f64| format!("{:.0}%", 100.0 * rate / floor.receipts_per_second);
        let tenth = self.receipts / 10;
        let single = load.send(tenth, 1, 64).await?.per_second;
        row("Receipts a second, one run a request, 64 connections", format!("{single:.0}"), &of_floor(single));
        let before = estate.catalog_requests().await?;
        for (runs, when) in [(tenth, "near the start"), (7 * tenth, "in between"), (tenth, "at the end")] {
            let rate = load.send(runs, 64, 4).await?.per_second;
            row(&format!("Receipts a second, 64 runs a request, {when}"), format!("{rate:.0}"), &of_floor(rate));
        }
        let requests = (estate.catalog_requests().await? - before) / f64::from(9 * tenth);
        row("DataHub requests a receipt", format!("{requests:.3}"), "");
        row("Receiver's peak memory", format!("{:.0} MB", estate.receiver_peak_megabytes()?), "");

        let began = Instant::now();
        let store = estate.open().await?;
        row("Opening the store", format!("{:.0} ms", began.elapsed().as_secs_f64() * 1e3), "");
        campaign::measure(estate, store, floor.seconds_per_finding).await
    }
}

fn row(measure: &str, result: impl std::fmt::Display, against_floor: &str) {
    println!("| {measure} | {result} | {against_floor} |");
}
