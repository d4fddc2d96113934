//! The `Campaign` reconciler.

use glassbox_control::acts;
use glassbox_crds::{Campaign, CampaignDetail, Health, Observation, Status};
use glassbox_datahub::{Incident, incident_urn};
use glassbox_materiality::{Change, Tally};
use glassbox_state as state;

use crate::driver::Observed;
use crate::{Context, Error};

const MAX_LISTED_QUARANTINES: usize = 16;

impl Observed for Campaign {
    type Detail = CampaignDetail;

    fn status(&self) -> Option<&Status<CampaignDetail>> {
        self.status.as_ref()
    }

    async fn observe(&self, context: &Context) -> Result<Observation<CampaignDetail>, Error> {
        let id = match (&self.spec.id, self.spec.declared()) {
            (Some(id), _) => id.parse().ok(),
            (None, Err(invalid)) => return Ok(Observation::refused("InvalidSpec", invalid.to_string())),
            (None, Ok(change)) if self.spec.dry_run => {
                let agents = acts::predict(&context.publisher, change.clone()).await?;
                return Ok(prediction(&change, agents.len(), agents.into_values().sum()));
            }
            (None, Ok(change)) => Some(acts::declare(&context.publisher, change).await?),
        };
        let recorded = if let Some(id) = id { context.store().campaign(id).await? } else { None };
        Ok(match recorded {
            Some(it) if self.spec.id.is_none() || Self::of(it.id, &it.change).spec == self.spec => observation(&it),
            _ => Observation::refused("UnknownCampaign", "this installation has recorded no such change".to_owned()),
        })
    }
}

fn prediction(change: &Change, agents: usize, tally: Tally) -> Observation<CampaignDetail> {
    let message = format!("{} decisions of {agents} agents would be held; turn dryRun off to hold them", tally.held());
    let detail = CampaignDetail { prediction: Some(tally.into()), ..CampaignDetail::of(change) };
    Observation { health: Health::Ready, phase: "DryRun", reason: "DryRun", message, detail }
}

fn observation(campaign: &state::Campaign) -> Observation<CampaignDetail> {
    let tally = campaign.tally();
    let cut = if campaign.truncated { "; some of its lineage was not followed" } else { "" };
    let counts = format!("{}{cut}", tally.summary());
    let (health, phase, reason, message) = match &campaign.last_error {
        _ if campaign.assessing => (Health::Reconciling, "Assessing", "Assessing", format!("{counts} so far")),
        Some(error) => (Health::Reconciling, "Open", "WritebackDeferred", format!("{counts}; retrying: {error}")),
        None if campaign.incident_pending => (Health::Reconciling, "Open", "WritingBack", counts),
        None if tally.affected() == 0 => (Health::Ready, "Resolved", "NothingAffected", counts),
        None if campaign.is_settled() => (Health::Ready, "Resolved", "Resolved", counts),
        None => (Health::Waiting, "Open", "DecisionsHeld", counts),
    };
    let has_incident = campaign.incident_raised && Incident::is_possible_for(&campaign.change);
    let detail = CampaignDetail {
        id: Some(campaign.id.to_string()),
        decisions: Some(tally.into()),
        incident: has_incident.then(|| incident_urn(campaign.id).to_string()),
        quarantines: campaign.quarantines.iter().take(MAX_LISTED_QUARANTINES).map(|it| it.name.to_string()).collect(),
        ..CampaignDetail::of(&campaign.change)
    };
    Observation { health, phase, reason, message, detail }
}
