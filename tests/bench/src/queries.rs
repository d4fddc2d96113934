//! Every way of asking: the API, the console and the command line.

use std::process::Output;

use anyhow::{Context as _, ensure};
use glassbox_materiality::CampaignId;
use glassbox_state::Filter;

use crate::estate::Estate;
use crate::load::Timing;
use crate::server::get;
use crate::{row, traffic};

const ROUTES: &str = "
    receipts receipts?state=STALE receipts?state=UNAFFECTED receipts?state=AT_RISK receipts?state=UNKNOWN
    receipts?agent=pricer receipts?urn={urn} receipts?run_id={run} receipts?until=2026-01-01T00:00:00Z
    receipts/{receipt} receipts/{receipt}/findings receipts/{receipt}/dependencies receipts/{receipt}/publication
    receipts/{receipt}/verification receipts/{receipt}/chain receipts/{receipt}/explanation
    gate?run_id={run} campaigns campaigns/{campaign} recoveries audit overview trust";

const PAGES: &str = "/ /search?q={run} /decisions /decisions/{receipt-digest} /campaigns /campaigns/{campaign-digest} /recoveries /trust";

const COMMANDS: &str = "receipts, campaigns, status {receipt}, explain {receipt}, quarantines, refusals, audit {campaign}, \
    gate {run}, impact --drop t02.amount";

pub async fn measure(estate: &Estate, api: &str, campaign: CampaignId) -> anyhow::Result<()> {
    let store = estate.open().await?;
    let held = Filter { asset: Some(traffic::dataset(traffic::POPULAR)), ..Filter::default() };
    let decisions = store.search(&held, None, 1000).await?.items;
    let status = async |number: usize| {
        get(&format!("{api}/api/v1/receipts/{}/status", decisions[number % decisions.len()].receipt)).await.map(drop)
    };
    row(
        "One status look-up over HTTP, 99th percentile",
        format!("{:.2} ms", Timing::of(1000, status).await?.percentile(99)),
        "",
    );

    let decision = decisions.first().context("nothing is stored")?;
    let holes = [
        ("{receipt}", decision.receipt.to_string()),
        ("{receipt-digest}", decision.receipt.0.to_string()),
        ("{run}", decision.run_id.to_string()),
        ("{campaign}", campaign.to_string()),
        ("{campaign-digest}", campaign.0.to_string()),
        ("{urn}", traffic::dataset(1).to_string()),
    ];
    let fill = |text: &str| holes.iter().fold(text.to_owned(), |text, (hole, value)| text.replace(hole, value));
    let paths =
        ROUTES.split_whitespace().map(|route| format!("/api/v1/{route}")).chain(PAGES.split(' ').map(str::to_owned));
    for path in paths {
        let timing = Timing::of(9, async |_| get(&format!("{api}{}", fill(&path))).await.map(drop)).await?;
        row(&format!("`GET {path}`"), format!("{:.1} ms", timing.percentile(50)), "");
    }
    for command in COMMANDS.split(", ") {
        let run = async |_| {
            // Status 2 is an error. The others are answers.
            let Output { status, stderr, .. } = estate.command("glassbox", &fill(command))?.output().await?;
            let said = String::from_utf8_lossy(&stderr);
            ensure!(status.code().is_some_and(|code| code != 2), "`glassbox {command}` failed: {said}");
            Ok(())
        };
        row(&format!("`glassbox {command}`"), format!("{:.0} ms", Timing::of(3, run).await?.percentile(50)), "");
    }
    Ok(())
}
