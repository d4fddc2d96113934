//! Standard runs through the receiver, until the store holds as many as were asked for.

use std::time::Duration;

use crate::estate::Estate;
use crate::floor::{self, Floor};
use crate::load::Load;
use crate::row;

/// Each rate is measured over this share of the receipts.
const SAMPLE: u32 = 20;

pub async fn measure(estate: &Estate, receipts: u32) -> anyhow::Result<Floor> {
    let (receiver, sample) = (estate.receiver(Duration::ZERO).await?, receipts / SAMPLE);
    let lone = Load::standard().by(1, 1).send(&receiver.url, 300).await?;
    let floor = floor::measure(estate).await?;
    let rate = |what: &str, rate: f64| {
        row(what, format!("{rate:.0}"), &format!("{:.0}% of the floor", 100.0 * rate / floor.receipts_per_second));
    };
    row("The floor, receipts a second", format!("{:.0}", floor.receipts_per_second), "");
    row("A lone request, median", format!("{:.1} ms", lone.percentile(50)), "");

    let (batched, single) = (Load::standard(), Load::standard().by(1, 64));
    let first = batched.send(&receiver.url, sample).await?.per_second;
    rate("Sealed receipts a second, batched exports", first);
    rate("One run a request, 64 connections", single.send(&receiver.url, sample).await?.per_second);
    let slow = estate.receiver(Duration::from_millis(10)).await?;
    rate("The same, catalog answering in 10 ms", single.send(&slow.url, sample).await?.per_second);
    drop(slow);

    let costs = async || {
        let requests = estate.catalog.metric("catalog_requests_total").await?;
        anyhow::Ok([requests, receiver.processor_seconds()?, estate.catalog.processor_seconds()?])
    };
    let (before, rest) = (costs().await?, (SAMPLE - 4) * sample);
    batched.send(&receiver.url, rest).await?;
    let after = costs().await?;
    let [requests, ours, theirs] = std::array::from_fn(|it| (after[it] - before[it]) / f64::from(rest));
    let last = batched.send(&receiver.url, sample).await?.per_second;
    row(
        &format!("Batched exports at {receipts} stored"),
        format!("{last:.0}"),
        &format!("{:.0}% of the first", 100.0 * last / first),
    );
    row("DataHub requests a receipt", format!("{requests:.3}"), "");
    row(
        "Processor time a receipt",
        format!("{:.0} µs", ours * 1e6),
        &format!("the catalog takes {:.0} µs", theirs * 1e6),
    );
    row("The receiver's peak memory", format!("{:.0} MB", receiver.peak_megabytes()?), "");
    if let Some((all, staged)) = estate.stored_bytes().await? {
        let [kept, staged] = [all - staged, staged].map(|bytes| bytes / f64::from(receipts));
        row(
            "Stored bytes a receipt, with indexes",
            format!("{kept:.0}"),
            &format!("and {staged:.0} while its spans are staged"),
        );
    }
    let start_up = estate.receiver(Duration::ZERO).await?.start_up;
    row("The receiver's start-up", format!("{} ms", start_up.as_millis()), "");
    Ok(floor)
}
