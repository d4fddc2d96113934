//! `glassbox-bench`: times the real binaries, with durability, signing and readback on, beside what
//! the database and the cryptography alone cost on the same machine in the same run.

mod campaign;
mod change_log;
mod estate;
mod floor;
mod ingest;
mod load;
mod queries;
mod server;
mod shapes;
mod spans;
mod traffic;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::estate::Estate;
use crate::load::Load;
use crate::server::free_port;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures GlassBox. Every part shares this machine's processors.
#[derive(Parser)]
struct Bench {
    /// What to measure, after ingest
    #[arg(value_enum, default_values = ["campaigns", "shapes", "change-log"])]
    parts: Vec<Part>,
    /// How many receipts to store
    #[arg(long, default_value_t = 200_000)]
    receipts: u32,
    /// Use SQLite in place of the test PostgreSQL server
    #[arg(long)]
    sqlite: bool,
    /// Only send standard runs, one a request, to any OTLP receiver. Repeat it for each of its processes
    #[arg(long, value_name = "URL")]
    receiver: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Nothing more
    Ingest,
    /// Campaigns, then every route, page and command
    Campaigns,
    /// Other kinds of traffic
    Shapes,
    /// Events from Kafka
    ChangeLog,
}

fn main() -> ExitCode {
    let bench = Bench::parse();
    glassbox_service::run(async |stop| {
        println!("| Measure | Result | |\n|---|---|---|");
        if !bench.receiver.is_empty() {
            return any_receiver(&bench.receiver, bench.receipts).await.map(|()| ExitCode::SUCCESS);
        }
        let estate = Estate::start(bench.sqlite).await?;
        let outcome = stop.run_until_cancelled(bench.measure(&estate)).await.unwrap_or(Ok(()));
        outcome.and(estate.stop().await).map(|()| ExitCode::SUCCESS)
    })
}

impl Bench {
    async fn measure(&self, estate: &Estate) -> anyhow::Result<()> {
        let floor = ingest::measure(estate, self.receipts).await?;
        for part in &self.parts {
            match part {
                Part::Ingest => {}
                Part::Campaigns => campaigns(estate, floor.seconds_per_finding).await?,
                Part::Shapes => shapes::measure(estate).await?,
                Part::ChangeLog => change_log::measure(estate).await?,
            }
        }
        Ok(())
    }
}

async fn campaigns(estate: &Estate, seconds_per_finding: f64) -> anyhow::Result<()> {
    let (control, api) = estate.control(&format!("--actions-listen 127.0.0.1:{}", free_port()?)).await?;
    row("The control plane's start-up", format!("{} ms", control.start_up.as_millis()), "");
    campaign::measure(estate, &control, 1, seconds_per_finding).await?;
    let largest = campaign::measure(estate, &control, traffic::POPULAR, seconds_per_finding).await?;
    queries::measure(estate, &api, largest).await?;
    campaign::beside_ingest(estate, traffic::POPULAR).await
}

/// One connection to each process, as a receiver may serve no more at a time.
async fn any_receiver(urls: &[String], runs: u32) -> anyhow::Result<()> {
    let load = Load::standard().by(1, 1);
    let lone = load.send(&urls[0], runs.min(30)).await?;
    row("A lone request, median", format!("{:.1} ms", lone.percentile(50)), "");
    let each = futures::future::try_join_all(urls.iter().map(|url| load.send(url, runs))).await?;
    let rate: f64 = each.iter().map(|timing| timing.per_second).sum();
    row("One run a request, to all at once", format!("{rate:.1}"), "");
    Ok(())
}

fn row(measure: &str, result: impl std::fmt::Display, remark: &str) {
    println!("| {measure} | {result} | {remark} |");
}
