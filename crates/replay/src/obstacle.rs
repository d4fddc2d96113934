//! Which decisions may be run again at all, and every reason to leave one out of a plan.

use std::collections::BTreeSet;

use glassbox_dbom::receipt::{Eligibility, RunStatus};
use glassbox_dbom::{Payload, Unproven};

/// Why a decision will not be recovered.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Obstacle {
    #[error("its receipt is not trusted: {0}")]
    ReceiptUntrusted(String),
    #[error("its receipt is {0}")]
    NotEligible(String),
    #[error("its run did not finish")]
    RunUnfinished,
    #[error("its provenance is unproven: {0}")]
    Unproven(Unproven),
    #[error("its input was not recorded")]
    InputUnrecorded,
    #[error("it read {0} outside any tool call, and that value is neither recorded nor corrected")]
    EvidenceUnrecorded(String),
    #[error("the corrections have no entry for its run")]
    NoCorrections,
    #[error("no corrected value is given for {0}; if it was right, list it under keep")]
    CorrectionMissing(String),
    #[error("a correction names nothing that it called, or read outside a call; it needs {0}")]
    CorrectionUnused(String),
    #[error("{0} stands for different values, or is corrected twice; give each once, as {1}")]
    CorrectionAmbiguous(String, String),
    #[error("it read {0} after a corrected value, and may now read another row; correct it too, or list it under keep")]
    ReadMayDepend(String),
    #[error("it is held as a whole, and the cause may lie inside a recorded answer; adopt a fresh run, or release it")]
    CauseUnlocated,
    #[error("its input is not the one that its receipt records")]
    InputMismatch,
    #[error("{0}")]
    ValueUnavailable(String),
    #[error("its digests are keyed, and GLASSBOX_VALUE_DIGEST_KEY is not set")]
    DigestKeyMissing,
    #[error("it is to be replayed, and no image is given")]
    NoImage,
    #[error("the run to adopt {0}")]
    SuccessorUnfit(&'static str),
}

impl Obstacle {
    /// Succeeds if a decision may be run again. What is not known to be safe is not.
    pub fn check(decision: &Payload, unproven: &BTreeSet<Unproven>) -> Result<(), Self> {
        let blocks = |gap: &&Unproven| {
            gap.hides_activity()
                || matches!(gap, Unproven::PinsMissing | Unproven::DigestMissing | Unproven::UnresolvedDependency)
        };
        if decision.replay.eligibility != Eligibility::Eligible {
            Err(Self::NotEligible(format!("{}: {}", decision.replay.eligibility, decision.replay.reason)))
        } else if !reached_a_decision(decision) {
            Err(Self::RunUnfinished)
        } else {
            unproven.iter().find(blocks).map_or(Ok(()), |gap| Err(Self::Unproven(*gap)))
        }
    }
}

pub(crate) fn reached_a_decision(payload: &Payload) -> bool {
    matches!(payload.run.status, RunStatus::Succeeded | RunStatus::Abstained)
}
