//! The `Quarantine` reconciler.

use glassbox_crds::{Health, Observation, Quarantine, QuarantineDetail, Status};
use glassbox_state::{self as state, HeldDecision};

use crate::driver::Observed;
use crate::{Context, Error, campaign};

const SAMPLE: usize = 5;

impl Observed for Quarantine {
    type Detail = QuarantineDetail;

    fn status(&self) -> Option<&Status<QuarantineDetail>> {
        self.status.as_ref()
    }

    async fn observe(&self, context: &Context) -> Result<Observation<QuarantineDetail>, Error> {
        let campaign = campaign::find(context, &self.spec.campaign).await?;
        let Some((campaign, hold)) = campaign.as_ref().and_then(|campaign| {
            Some((campaign, campaign.quarantines.iter().find(|hold| hold.agent.as_str() == self.spec.agent)?))
        }) else {
            let message = "no such campaign has held a decision of this agent".to_owned();
            return Ok(Observation::refused("UnknownQuarantine", message));
        };
        let sample = context.store.held(campaign.id, &hold.agent, 0, SAMPLE).await?;
        Ok(observation(hold, campaign.assessing, &sample))
    }
}

fn observation(hold: &state::Quarantine, assessing: bool, sample: &[HeldDecision]) -> Observation<QuarantineDetail> {
    let (held, recovered) = (hold.tally.held(), hold.tally.recovered);
    let (health, phase, reason, message) = if assessing {
        (Health::Reconciling, "Assessing", "Assessing", format!("{held} decisions held so far"))
    } else if held > 0 {
        let message = format!("{held} decisions held; recover them with `glassbox replay plan {}`", hold.name);
        (Health::Waiting, "Holding", "DecisionsHeld", message)
    } else {
        (Health::Ready, "Settled", "Recovered", format!("all {recovered} decisions are recovered"))
    };
    let sample = sample.iter().map(|decision| decision.receipt.to_string()).collect();
    Observation {
        health,
        phase,
        reason,
        message,
        detail: QuarantineDetail { decisions: Some(hold.tally.into()), sample },
    }
}
