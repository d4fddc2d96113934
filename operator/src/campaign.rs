//! The `Campaign` reconciler.

use glassbox_crds::{Campaign, CampaignDetail, Health, Observation, Status};
use glassbox_datahub::{Incident, incident_urn};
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
        let recorded = find(context, &self.spec.id).await?;
        Ok(match recorded.filter(|recorded| Self::of(recorded.id, &recorded.change).spec == self.spec) {
            Some(recorded) => observation(&recorded),
            None => Observation::refused("UnknownCampaign", "this installation has recorded no such change".to_owned()),
        })
    }
}

pub(crate) async fn find(context: &Context, id: &str) -> Result<Option<state::Campaign>, Error> {
    let Ok(id) = id.parse() else { return Ok(None) };
    Ok(context.store.campaign(id).await?)
}

fn observation(campaign: &state::Campaign) -> Observation<CampaignDetail> {
    let tally = campaign.tally();
    let counts = format!("{} decisions held, {} recovered", tally.held(), tally.recovered);
    let (health, phase, reason, message) = match &campaign.last_error {
        _ if campaign.assessing => (Health::Reconciling, "Assessing", "Assessing", format!("{counts} so far")),
        Some(error) => (Health::Reconciling, "Open", "WritebackDeferred", format!("{counts}; retrying: {error}")),
        None if campaign.incident_pending => (Health::Reconciling, "Open", "WritingBack", counts),
        None if campaign.is_settled() => (Health::Ready, "Resolved", "Resolved", counts),
        None => (Health::Waiting, "Open", "DecisionsHeld", counts),
    };
    let has_incident = campaign.incident_raised && Incident::is_possible_on(&campaign.change.asset);
    let detail = CampaignDetail {
        decisions: Some(tally.into()),
        incident: has_incident.then(|| incident_urn(campaign.id).to_string()),
        quarantines: campaign.quarantines.iter().take(MAX_LISTED_QUARANTINES).map(|it| it.name.to_string()).collect(),
    };
    Observation { health, phase, reason, message, detail }
}
