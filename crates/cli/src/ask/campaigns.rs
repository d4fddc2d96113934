//! `glassbox campaigns`.

use std::num::NonZeroUsize;
use std::time::Duration;

use glassbox_forensics::{
    CampaignDetail, CampaignSearch, CampaignSummary, Counts, MatchKind, Page, Phase, Recovery, RecoverySearch, words,
};
use glassbox_materiality::CampaignId;

use super::source::{Api, Source};
use super::stamp;
use crate::output::{self, Format, Progress, Report};

#[derive(clap::Args)]
pub struct Campaigns {
    /// Show this one: its id or the first digits of that, or the name of its Campaign or of a Quarantine
    #[arg(conflicts_with_all = ["open", "limit"])]
    campaign: Option<String>,
    /// Wait until every decision has been assessed against it
    #[arg(long, requires = "campaign")]
    wait: bool,
    /// List only those that still hold decisions
    #[arg(long)]
    open: bool,
    /// The most to list, newest first
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

impl Campaigns {
    pub async fn run(self) -> anyhow::Result<()> {
        let (api, open) = (self.source.open().await?, self.open);
        if let Some(name) = &self.campaign {
            let campaign = fetch(&api, api.find(MatchKind::Campaign, name).await?, self.wait).await?;
            if self.format.is_json() {
                return Ok(output::json(&campaign)?);
            }
            let search = RecoverySearch { campaign: Some(campaign.summary.campaign_id), limit: Some(10), cursor: None };
            return Ok(output::line(describe(&campaign, &api.get("recoveries", &search).await?))?);
        }
        let page =
            api.list("campaigns", self.limit.get(), |limit, cursor| CampaignSearch { open, limit, cursor }).await?;
        if self.format.is_json() {
            return Ok(output::json(&page)?);
        }
        match page.items[..] {
            [] if open => output::line("No campaign holds a decision.")?,
            [] => output::line("No change has hit a decision.")?,
            _ => output::line(table(&page.items))?,
        }
        output::note_more(page.next.is_some());
        Ok(())
    }
}

async fn fetch(api: &Api, id: CampaignId, wait: bool) -> anyhow::Result<CampaignDetail> {
    let mut progress = Progress::default();
    loop {
        let campaign: CampaignDetail = api.get(&format!("campaigns/{id}"), &()).await?;
        if !wait || campaign.summary.phase != Phase::Assessing {
            return Ok(campaign);
        }
        progress.show(format_args!(
            "Assessing: {} hit so far",
            words::count(campaign.summary.decisions.total(), "decision")
        ));
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

pub fn table(campaigns: &[CampaignSummary]) -> String {
    let rows = campaigns.iter().map(|it| {
        let [held, recovered, released] = ends(&it.decisions);
        let (id, asset) = (it.campaign_id.0.short(), words::asset(&it.asset));
        [id, asset, it.change.clone(), it.phase.to_string(), held, recovered, released, stamp(it.occurred_at)]
    });
    output::table(["CAMPAIGN", "ASSET", "CHANGE", "PHASE", "HELD", "RECOVERED", "RELEASED", "OCCURRED"], rows)
}

fn describe(campaign: &CampaignDetail, recoveries: &Page<Recovery>) -> Report {
    let (summary, mut report) = (&campaign.summary, Report::default());
    report.line(format_args!("{}: {}", words::asset(&summary.asset), campaign.effects.join("; ")));
    report.fact("Campaign", summary.campaign_id);
    report.fact("Phase", summary.phase);
    report.fact("Occurred", stamp(summary.occurred_at));
    if let Some(reason) = &campaign.reason {
        report.fact("Reason", reason);
    }
    if let Some(error) = &campaign.last_error {
        report.fact("Incident", format_args!("not yet written: {error}"));
    }
    if campaign.truncated {
        report.fact("Warning", "it reaches more assets than are followed, so more decisions may be affected");
    }
    report.table(
        ["AGENT", "QUARANTINE", "HELD", "RECOVERED", "RELEASED"],
        campaign.quarantines.iter().map(|hold| {
            let [held, recovered, released] = ends(&hold.decisions);
            [hold.agent.to_string(), hold.name.to_string(), held, recovered, released]
        }),
    );
    report.table(
        ["STATE", "DECISIONS", "BECAUSE"],
        campaign.reasons.iter().map(|it| {
            [it.state.to_string(), it.decisions.total().to_string(), words::reason(it.reason_code).to_owned()]
        }),
    );
    report.table(
        ["RECOVERY", "STAGE", "PROGRESS"],
        recoveries.items.iter().map(|it| [it.approval_id.0.short(), it.stage.clone(), it.summary.clone()]),
    );
    report.steps(campaign.quarantines.iter().flat_map(|hold| &hold.next_steps).take(2));
    report
}

fn ends(counts: &Counts) -> [String; 3] {
    [counts.held, counts.recovered, counts.released].map(|count| count.to_string())
}
