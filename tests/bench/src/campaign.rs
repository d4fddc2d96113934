//! One change that hits half of the stored receipts, worked by the control plane's own workers.

use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use glassbox_control::assess_next;
use glassbox_dbom::FieldPath;
use glassbox_materiality::{Change, ChangeKind, Effect, Reach, Window};
use glassbox_publisher::Publisher;
use glassbox_state::{Due, Duty, Filter, Store};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::estate::Estate;
use crate::load::Timing;
use crate::{row, traffic};

pub async fn measure(estate: &Estate, store: Store, seconds_per_finding: f64) -> anyhow::Result<()> {
    let publisher = Publisher::new(store.clone(), estate.datahub.clone(), Duration::from_mins(1));
    let effects =
        [Effect::on_field(ChangeKind::SchemaFieldTypeChanged, FieldPath::new("amount").context("a path")?)].into();
    let change = Change {
        asset: traffic::dataset(traffic::POPULAR),
        occurred_at: Timestamp::now(),
        effects,
        window: Window::OneOff,
    };
    let (id, requests) = (change.campaign(), estate.catalog_requests().await?);

    let began = Instant::now();
    store.record_changes(vec![Reach::new(change)], &[]).await?;
    while assess_next(&publisher, &CancellationToken::new()).await? {}
    let assessed = began.elapsed().as_secs_f64();
    for duty in [Duty::Tag, Duty::Incident] {
        while let outcomes = publisher.work(duty, Due::Now, usize::MAX).await?
            && !outcomes.is_empty()
        {
            ensure!(outcomes.values().all(Result::is_ok), "a write was not verified");
        }
    }
    let written = began.elapsed().as_secs_f64();

    let began = Instant::now();
    let held = f64::from(u32::try_from(store.campaign(id).await?.context("the campaign is gone")?.tally().held())?);
    let counted = began.elapsed().as_secs_f64();
    let bare = format!("{:.1} times the bare insert", assessed / (held * seconds_per_finding));
    row(&format!("Change to quarantine, {held} decisions"), format!("{assessed:.2} s"), &bare);
    let requests = (estate.catalog_requests().await? - requests) / held;
    row("Change to verified writeback", format!("{written:.1} s, {requests:.3} requests a receipt"), "");
    row("Counting that campaign", format!("{:.0} ms", counted * 1e3), "");
    row("One status look-up, 99th percentile", format!("{:.2} ms", look_ups(&store).await?.percentile(99)), "");
    Ok(())
}

async fn look_ups(store: &Store) -> anyhow::Result<Timing> {
    let mut latencies = Vec::new();
    for decision in store.search(&Filter::default(), None, 1000).await?.items {
        let began = Instant::now();
        ensure!(store.decisions(&[decision.receipt]).await?.len() == 1, "a receipt is gone");
        latencies.push(began.elapsed());
    }
    Ok(Timing::new(0.0, latencies))
}
