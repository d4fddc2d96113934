//! `glassbox status`.

use glassbox_dbom::ReceiptId;
use glassbox_forensics::{
    self as forensics, CampaignSearch, CampaignSummary, Interval, MatchKind, Overview, Page, words,
};

use super::source::{Api, Source};
use super::{campaigns, stamp};
use crate::output::{self, Format, Report};

#[derive(clap::Args)]
pub struct Status {
    /// A receipt's id or the first digits of that, or a run [default: the whole installation]
    decision: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

impl Status {
    pub async fn run(self) -> anyhow::Result<()> {
        let api = self.source.open().await?;
        let Some(name) = &self.decision else { return overall(&api, self.format).await };
        let id: ReceiptId = api.find(MatchKind::Decision, name).await?;
        let status: forensics::Status = api.get(&format!("receipts/{id}/status"), &()).await?;
        if self.format.is_json() {
            return Ok(output::json(&status)?);
        }
        let mut report = standing(&status);
        report.table(
            ["CAMPAIGN", "ASSET", "CHANGE", "VERDICT", "SETTLEMENT", "OCCURRED"],
            status.findings.iter().map(|it| {
                let (id, asset) = (it.campaign_id.0.short(), words::asset(&it.asset));
                [id, asset, it.change.clone(), it.state.to_string(), it.settlement.to_string(), stamp(it.occurred_at)]
            }),
        );
        Ok(output::line(report)?)
    }
}

/// The head of a report on a decision.
pub fn standing(status: &forensics::Status) -> Report {
    let (mut report, held) = (Report::default(), if status.quarantined { ", and held" } else { "" });
    report.line(format_args!("{}{held}. {}", status.state, words::standing(status)));
    report.fact("Receipt", status.receipt_id);
    if let Some(successor) = status.superseded_by {
        report.fact("Successor", successor);
    }
    for gap in &status.unproven {
        report.fact("Unproven", words::gap(*gap));
    }
    report
}

async fn overall(api: &Api, format: Format) -> anyhow::Result<()> {
    let overview: Overview = api.get("overview", &()).await?;
    if format.is_json() {
        return Ok(output::json(&overview)?);
    }
    let open: Page<CampaignSummary> =
        api.get("campaigns", &CampaignSearch { open: true, limit: Some(10), cursor: None }).await?;
    let (now, mut report) = (overview.decisions, Report::default());
    let lately = |count: fn(&Interval) -> u64| words::number(overview.activity.iter().map(count).sum());
    let [stale, at_risk, unknown] = [now.stale, now.at_risk, now.unknown].map(words::number);
    match now.held {
        0 => report.line("No decision is held."),
        held => report.line(format_args!(
            "{} held: {stale} stale, {at_risk} at risk, {unknown} unknown.",
            words::count(held, "decision")
        )),
    }
    let (made, held, recovered) = (lately(|it| it.decided), lately(|it| it.held), lately(|it| it.recovered));
    report.line(format_args!("In the last day: {made} made, {held} held, {recovered} recovered."));
    if overview.missed_events > 0 {
        report.line(format_args!(
            "{} could not be read; see `glassbox events`.",
            words::count(overview.missed_events, "change event")
        ));
    }
    output::line(report)?;
    if !open.items.is_empty() {
        output::line(format_args!("\n{}", campaigns::table(&open.items)))?;
    }
    if open.next.is_some() {
        output::line("`glassbox campaigns --open` lists the rest.")?;
    }
    Ok(())
}
