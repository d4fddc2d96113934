//! Adoption: a fresh production run as the successor, for a decision that no sandbox can make again.

use glassbox_dbom::{Digest, Name, Receipt, ReceiptId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::obstacle::reached_a_decision;
use crate::{BundleId, Obstacle};

/// A held decision and the run that replaces it. That they answer one question is the approver's word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Adoption {
    /// The held run.
    pub run: Name,
    /// The fresh run.
    pub by_run: Name,
    /// The held run's receipt.
    pub source: ReceiptId,
    /// The fresh run's receipt.
    pub successor: ReceiptId,
}

impl Adoption {
    /// The pair, if `successor` is a decision by the same agent that began after `source` and the change.
    pub fn new(source: &Receipt, successor: &Receipt, changed_at: Timestamp) -> Result<Self, Obstacle> {
        let (old, new) = (source.payload(), successor.payload());
        let unfit = [
            (new.agent.id != old.agent.id, "is another agent's"),
            (!reached_a_decision(new), "did not finish"),
            (new.run.started_at.instant() <= old.run.time(), "began before the held one ended"),
            (new.run.started_at.instant() < changed_at, "began before the change"),
        ];
        if let Some((_, why)) = unfit.into_iter().find(|(is_so, _)| *is_so) {
            return Err(Obstacle::SuccessorUnfit(why));
        }
        let (run, by_run) = (old.run.run_id.clone(), new.run.run_id.clone());
        Ok(Self { run, by_run, source: source.id(), successor: successor.id() })
    }

    /// What its outcome is recorded under, as a replay's is under its bundle.
    pub fn id(&self) -> BundleId {
        BundleId(Digest::of_record("glassbox.replay.adoption.v1", self))
    }
}
