//! Other traffic, each at a usual size and at ten times it.

use std::time::Duration;

use crate::estate::{Estate, schema};
use crate::load::Load;
use crate::row;
use crate::spans::Wire;
use crate::traffic::{framework, standard, unrelated};

const JOIN: &str = "SELECT a.amount, b.currency FROM t01 a JOIN t02 b ON a.c2 = b.c2 WHERE a.c3 = 'x' ORDER BY b.c4";

pub async fn measure(estate: &Estate) -> anyhow::Result<()> {
    let receiver = estate.receiver(Duration::ZERO).await?;
    let time = async |what: &str, load: Load, runs: u32| {
        let rate = load.send(&receiver.url, runs).await?.per_second;
        row(
            what,
            if rate < 50.0 { format!("{:.0} ms a run", 1e3 / rate) } else { format!("{rate:.0} runs a second") },
            "",
        );
        anyhow::Ok(())
    };
    let run = standard(3);
    for wire in [Wire::Json, Wire::Protobuf, Wire::Grpc] {
        for size in [64, 640] {
            time(&format!("{wire:?}, {size} runs a request"), Load::new(&[&run], wire).by(size, 4), 7680).await?;
        }
    }
    for kilobytes in [10, 100] {
        let load = Load::new(&[&framework(kilobytes * 1000, JOIN)], Wire::Protobuf).by(16, 4);
        time(&format!("A framework's run, with SQL and {kilobytes} kB prompts"), load, 2560).await?;
    }
    for (parts, run) in [(2, standard(3)), (20, standard(39))] {
        let load = Load::new(&run.chunks(2).collect::<Vec<_>>(), Wire::Protobuf);
        time(&format!("Runs split over {parts} requests"), load, 10_240 / parts).await?;
    }
    for (share, traces) in [("99", 40), ("99.9", 400)] {
        let load = Load::new(&[&run], Wire::Protobuf).among(&unrelated(10), traces).by(2, 4);
        time(&format!("{share}% unrelated spans"), load, 16_000 / traces).await?;
    }
    for calls in [1000, 10_000] {
        time(&format!("A run with {calls} tool calls"), Load::new(&[&standard(calls)], Wire::Protobuf).by(1, 1), 5)
            .await?;
    }
    for columns in [200, 2000] {
        estate.datahub.upsert(&[schema(&format!("wide{columns}"), columns)?]).await?;
        let load = Load::new(&[&framework(0, &format!("SELECT * FROM wide{columns}"))], Wire::Protobuf).by(1, 1);
        time(&format!("SELECT * of {columns} columns, twice"), load, 20).await?;
    }
    Ok(())
}
