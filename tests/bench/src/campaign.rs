//! Changes that hit many of the stored receipts, worked by the real control plane.

use std::time::{Duration, Instant};

use anyhow::Context as _;
use glassbox_dbom::FieldPath;
use glassbox_materiality::{CampaignId, Change, ChangeKind, Effect, Reach, Window};
use glassbox_state::{Duty, Store};
use jiff::Timestamp;

use crate::estate::Estate;
use crate::load::Load;
use crate::server::{Server, until};
use crate::{row, traffic};

/// Times a retype that holds the readers of one dataset, and gives its campaign.
pub async fn measure(
    estate: &Estate,
    control: &Server,
    dataset: u32,
    seconds_per_finding: f64,
) -> anyhow::Result<CampaignId> {
    let (store, requests) = (estate.open().await?, async || estate.catalog.metric("catalog_requests_total").await);
    until(async || is_idle(&store).await).await?;
    let (before, began) = (requests().await?, Instant::now());
    let id = retype(&store, dataset).await?;
    until(async || Ok(!store.sealed(Duty::Assessment, &[id.0]).await?.is_empty())).await?;
    let assessed = began.elapsed().as_secs_f64();
    until(async || is_idle(&store).await).await?;
    let written = began.elapsed().as_secs_f64();

    let held = f64::from(u32::try_from(store.campaign(id).await?.context("the campaign is gone")?.tally().held())?);
    let bare = format!("{:.1} times the bare insert", assessed / (held * seconds_per_finding));
    row(&format!("Change to quarantine, {held} decisions"), format!("{assessed:.2} s"), &bare);
    let each = format!("{:.0} a second; {:.3} requests a receipt", held / written, (requests().await? - before) / held);
    row("Change to verified writeback", format!("{written:.1} s"), &each);
    row("The control plane's peak memory", format!("{:.0} MB", control.peak_megabytes()?), "");
    Ok(id)
}

/// Times ingest while a campaign is assessed and written back.
pub async fn beside_ingest(estate: &Estate, dataset: u32) -> anyhow::Result<()> {
    let (store, receiver, load) = (estate.open().await?, estate.receiver(Duration::ZERO).await?, Load::standard());
    let alone = load.send(&receiver.url, 6400).await?.per_second;
    retype(&store, dataset).await?;
    let beside = load.send(&receiver.url, 6400).await?;
    let detail = format!(
        "{:.0}% of it alone; 99th percentile {:.0} ms",
        100.0 * beside.per_second / alone,
        beside.percentile(99)
    );
    row("Batched exports during the largest campaign", format!("{:.0}", beside.per_second), &detail);
    until(async || is_idle(&store).await).await
}

async fn retype(store: &Store, dataset: u32) -> anyhow::Result<CampaignId> {
    let effects =
        [Effect::on_field(ChangeKind::SchemaFieldTypeChanged, FieldPath::new("amount").context("a path")?)].into();
    let change =
        Change { asset: traffic::dataset(dataset), occurred_at: Timestamp::now(), effects, window: Window::OneOff };
    let id = change.campaign();
    store.record_changes(vec![Reach::new(change)], &[]).await?;
    Ok(id)
}

async fn is_idle(store: &Store) -> anyhow::Result<bool> {
    Ok(store.backlog().await?.iter().all(|duty| duty.open == 0))
}
