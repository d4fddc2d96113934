//! The `Quarantine` reconciler.

use glassbox_control::acts;
use glassbox_crds::{Health, Observation, Quarantine, QuarantineDetail, ReleaseSpec, Status, Subject};
use glassbox_dbom::Name;
use glassbox_materiality::{CampaignId, Tally};
use glassbox_state::{self as state, Store};

use crate::driver::Observed;
use crate::{Context, Error};

const SAMPLE: usize = 5;

impl Observed for Quarantine {
    type Detail = QuarantineDetail;

    fn status(&self) -> Option<&Status<QuarantineDetail>> {
        self.status.as_ref()
    }

    async fn observe(&self, context: &Context) -> Result<Observation<QuarantineDetail>, Error> {
        let (id, agent) = match self.spec.subject() {
            Err(invalid) => return Ok(Observation::refused("InvalidSpec", invalid.to_string())),
            Ok(Subject::Part(id, agent)) => (id, Some(agent)),
            Ok(Subject::Own(hold, reason)) => match acts::hold(context.store(), hold, reason).await? {
                Ok(id) => (id, None),
                Err(unknown) => return Ok(Observation::refused("UnknownReceipt", unknown.to_string())),
            },
        };
        let refusal = release(context, self.spec.release.as_ref(), id, agent.as_ref()).await?;

        let campaign = context.store().campaign(id).await?;
        let holds = campaign.iter().flat_map(|campaign| &campaign.quarantines);
        let holds: Vec<_> = holds.filter(|hold| agent.as_ref().is_none_or(|agent| hold.agent == *agent)).collect();
        if agent.is_some() && holds.is_empty() {
            let message = "no such campaign has held a decision of this agent".to_owned();
            return Ok(Observation::refused("UnknownQuarantine", message));
        }
        let assessing = campaign.as_ref().is_some_and(|campaign| campaign.assessing);
        Ok(observation(&holds, assessing, refusal, detail(context.store(), id, &holds).await?))
    }
}

/// Applies the release, if there is one. Returns why it lifts nothing, if it does not count.
async fn release(
    context: &Context,
    spec: Option<&ReleaseSpec>,
    id: CampaignId,
    agent: Option<&Name>,
) -> Result<Option<String>, Error> {
    Ok(match spec.map(|spec| spec.release(id, agent)) {
        None => None,
        Some(Err(invalid)) => Some(invalid.to_string()),
        Some(Ok(release)) => acts::release(context.store(), &context.authority.approvers, &release)
            .await?
            .err()
            .map(|denial| denial.to_string()),
    })
}

async fn detail(store: &Store, id: CampaignId, holds: &[&state::Quarantine]) -> Result<QuarantineDetail, Error> {
    let mut sample = Vec::new();
    for hold in holds.iter().filter(|hold| hold.tally.held() > 0).take(SAMPLE) {
        sample.extend(
            store.held(id, &hold.agent, 0, SAMPLE - sample.len()).await?.iter().map(|it| it.receipt.to_string()),
        );
    }
    Ok(QuarantineDetail {
        campaign: Some(id.to_string()),
        installation: Some(store.installation().to_string()),
        as_of: holds.iter().map(|hold| hold.as_of).max().map(|time| time.to_string()),
        decisions: Some(holds.iter().map(|hold| hold.tally).sum::<Tally>().into()),
        sample,
    })
}

fn observation(
    holds: &[&state::Quarantine],
    assessing: bool,
    refusal: Option<String>,
    detail: QuarantineDetail,
) -> Observation<QuarantineDetail> {
    let tally: Tally = holds.iter().map(|hold| hold.tally).sum();
    let counts = tally.summary();
    let (health, phase, reason, message) = match (holds.iter().find(|hold| hold.tally.held() > 0), refusal) {
        _ if assessing => (Health::Reconciling, "Assessing", "Assessing", format!("{counts} so far")),
        (Some(_), Some(refusal)) => (Health::Stalled, "Holding", "ReleaseRefused", format!("{counts}; {refusal}")),
        (Some(hold), None) => {
            let message = format!("{counts}; see `glassbox replay plan {}` and `glassbox release`", hold.name);
            (Health::Waiting, "Holding", "DecisionsHeld", message)
        }
        (None, _) if tally.released > 0 => (Health::Ready, "Settled", "Released", counts),
        (None, _) if tally.recovered > 0 => (Health::Ready, "Settled", "Recovered", counts),
        (None, _) => (Health::Ready, "Settled", "NothingAffected", counts),
    };
    Observation { health, phase, reason, message, detail }
}
