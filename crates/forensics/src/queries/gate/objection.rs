//! The gate's three answers, and each reason for withholding a yes.

use glassbox_dbom::Unproven;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Whether a decision may still be acted on. Later answers outrank earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum GateAnswer {
    Yes,
    Unproven,
    No,
}

/// A reason for withholding a yes. The first four give a no, and the rest leave the decision unproven.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Objection {
    Quarantined,
    Superseded,
    LifetimeOver,
    RunFailed,

    UnknownDecision,
    ChangeLogLagging,
    AssessmentPending,
    SpansPending,
    ProvenanceMissing,
    AssetUnverified,
    RunNotProvenWhole,
    ReceiptUntrusted,
    UsedDecisionUnproven,
    SubAgentHeld,
}

impl Objection {
    /// The answer that it forces.
    pub fn answer(self) -> GateAnswer {
        if self < Self::UnknownDecision { GateAnswer::No } else { GateAnswer::Unproven }
    }

    /// What it means, and what to do about it.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Quarantined => "a finding holds it; `glassbox explain` says which",
            Self::Superseded => "another receipt replaces it; `glassbox explain` shows which",
            Self::LifetimeOver => "its lifetime is over, so changes are no longer held against it",
            Self::RunFailed => "its run failed or was cancelled",
            Self::UnknownDecision => "no receipt has this run id; its spans may not have been exported yet",
            Self::ChangeLogLagging => "the change log is not known to be read; check that the control plane is running",
            Self::AssessmentPending => "something that it rests on is still being assessed; ask again shortly",
            Self::SpansPending => "spans of its trace are staged, and are in no receipt yet; ask again shortly",
            Self::ProvenanceMissing => "some of its reads or spans are missing; `glassbox compile` gives the remedy",
            Self::AssetUnverified => "the catalog did not hold an asset that it read, so a change could go unseen",
            Self::RunNotProvenWhole => "nothing proves that all of its spans arrived whole",
            Self::ReceiptUntrusted => "its receipt does not verify, or its signer is not trusted",
            Self::UsedDecisionUnproven => "it used a decision that is unknown or unproven",
            Self::SubAgentHeld => "a run that it called is held, or may be, for a cause that did not reach it",
        }
    }

    /// What a gap in provenance amounts to. One that cannot hide a change is none.
    pub(super) fn of_gap(gap: Unproven, require_whole: bool) -> Option<Self> {
        use Unproven::{NoRecordedDependencies, SpanRefused, SpansMissing, UnresolvedDependency};
        match gap {
            NoRecordedDependencies | UnresolvedDependency | SpansMissing | SpanRefused => Some(Self::ProvenanceMissing),
            Unproven::UnverifiedUrn => Some(Self::AssetUnverified),
            Unproven::RunNotProvenWhole | Unproven::DataDropped => require_whole.then_some(Self::RunNotProvenWhole),
            // With incomplete lineage, a change to any column of the dataset holds the decision.
            Unproven::FieldLineageIncomplete | Unproven::DigestMissing | Unproven::PinsMissing => None,
        }
    }
}
