//! `glassbox quarantines`.

use glassbox_materiality::{ChangeKind, Tally};
use glassbox_service::StateArgs;
use glassbox_state::Campaign;
use serde_json::{Value, json};

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Quarantines {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    state: StateArgs,
}

impl Quarantines {
    pub async fn run(self) -> anyhow::Result<()> {
        let store = self.state.open().await?;
        let mut campaigns = Vec::<Campaign>::new();
        for (id, _) in store.campaign_revisions().await? {
            campaigns.extend(store.campaign(id).await?);
        }
        campaigns.sort_by_key(|campaign| campaign.change.occurred_at);
        let holds = campaigns.iter().flat_map(|campaign| campaign.quarantines.iter().map(move |hold| (campaign, hold)));
        if self.format.is_json() {
            let items = holds.map(|(campaign, hold)| {
                json!({
                    "name": hold.name,
                    "agent": hold.agent,
                    "campaign_id": campaign.id,
                    "change": campaign.change,
                    "decisions": hold.tally,
                })
            });
            return Ok(output::json(&items.collect::<Value>())?);
        }
        if campaigns.is_empty() {
            return Ok(output::line("No decision has been quarantined.")?);
        }
        Ok(output::line(table(&campaigns))?)
    }
}

/// One row for each quarantine of `campaigns`.
pub fn table(campaigns: &[Campaign]) -> String {
    let rows = campaigns.iter().flat_map(|Campaign { change, quarantines, .. }| {
        quarantines.iter().map(|hold| {
            let Tally { stale, at_risk, unknown, recovered, released } = hold.tally;
            let [stale, at_risk, unknown, recovered, released] =
                [stale, at_risk, unknown, recovered, released].map(|count| count.to_string());
            let asset = if change.is(ChangeKind::DecisionHeld) { "-" } else { change.asset.label() };
            [hold.name.to_string(), asset.to_owned(), change.summary(), stale, at_risk, unknown, recovered, released]
        })
    });
    output::table(["NAME", "ASSET", "CHANGE", "STALE", "AT-RISK", "UNKNOWN", "RECOVERED", "RELEASED"], rows)
}
