//! What a change means for a decision, and what all its findings mean together.

use std::collections::BTreeSet;

use glassbox_dbom::{Name, Unproven};
use serde::{Deserialize, Serialize};

/// Whether a decision still stands. Later variants outrank earlier ones.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    /// Nothing that it rested on is known to have changed.
    Unaffected,
    /// It cannot be told what it rested on.
    Unknown,
    /// Something that it may have rested on has changed.
    AtRisk,
    /// Something that it was seen to read has changed.
    Stale,
    /// Another receipt has replaced it.
    Superseded,
}

/// The rule that gave a verdict.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "docs/invalidation.md has the decision table")]
pub enum Reason {
    ReceiptAlreadySuperseded,

    ChangedAssetNotInResolvedInfluenceSet,
    CorrectedByReplay,
    DecisionOutlivedItsLifetime,
    OwnershipChangeRoutingOnly,
    DescriptionFormattingNonMaterial,
    MatchedPostChangeSnapshot,
    ReadAfterChange,
    ReadOutsideWindow,
    CompleteFieldLineageProvesFieldUnused,

    NoRecordedDependencies,
    UnresolvedDependencyPreventsAssetExclusion,
    MatchedAssetDependencyStateUnknown,
    ExactDependencyStateUnknown,
    UnsupportedChangeMateriality,

    FieldLineageIncompleteOrWildcardUnknown,
    MatchedDependencyNotObserved,
    FieldAdditionMayAffectWildcard,
    SemanticReferenceMaterialityUnproven,
    FreshnessRequirementNotRecorded,
    IncidentMaterialityUnproven,
    UpstreamQualityFailure,
    UsedQuarantinedDecision,
    DecisionHeldByName,

    ObservedSemanticConstraintChanged,
    ObservedFreshnessConstraintViolated,
    ObservedMaterialDependencyChanged,
}

impl Reason {
    /// The state that this rule gives. The reasons are declared in groups, one for each state.
    pub fn state(self) -> State {
        match self {
            Self::ReceiptAlreadySuperseded => State::Superseded,
            _ if self < Self::NoRecordedDependencies => State::Unaffected,
            _ if self < Self::FieldLineageIncompleteOrWildcardUnknown => State::Unknown,
            _ if self < Self::ObservedSemanticConstraintChanged => State::AtRisk,
            _ => State::Stale,
        }
    }
}

/// A part of a verdict that could not be proven.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Doubt {
    /// The run may have read the field without recording it.
    FieldLineageIncomplete,
    /// A read is declared, inferred or unknown.
    ReadNotObserved,
    /// A read has no time, so it is taken to be in the window.
    TimeOfReadUnknown,
    /// The condition has no known start, so every earlier read counts.
    StartOfConditionUnknown,
    /// Something upstream of what was read has failed, and may or may not have altered it.
    EffectOnWhatWasReadUnknown,
    /// What was read has changed in a way that may or may not matter.
    MaterialityUnknown,
}

/// The verdict on one receipt for one change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessment {
    /// The rule that applied.
    pub reason: Reason,
    /// The evidence that it applied to.
    pub matched: BTreeSet<Name>,
    /// What it could not prove.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unproven: BTreeSet<Doubt>,
}

impl Assessment {
    pub(crate) fn new(reason: Reason) -> Self {
        Self { reason, matched: BTreeSet::new(), unproven: BTreeSet::new() }
    }

    /// The state that the rule gives.
    pub fn state(&self) -> State {
        self.reason.state()
    }

    /// Whether this is a finding: a reason to hold the decision. Missing provenance alone is none.
    pub fn quarantines(&self) -> bool {
        let standing =
            matches!(self.reason, Reason::NoRecordedDependencies | Reason::UnresolvedDependencyPreventsAssetExclusion);
        matches!(self.state(), State::Unknown | State::AtRisk | State::Stale) && !standing
    }
}

/// What has become of a finding.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Settlement {
    /// It holds its decision.
    Open,
    /// An operator let the decision stand.
    Released,
    /// The decision has a successor.
    Recovered,
}

/// A decision's status, derived from its facts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Its worst open finding.
    pub state: State,
    /// Whether it is held.
    pub quarantined: bool,
}

impl Standing {
    /// Derives the status. Missing provenance makes a decision `UNKNOWN` without holding it.
    pub fn of(open: impl Iterator<Item = State>, unproven: &BTreeSet<Unproven>, superseded: bool) -> Self {
        let worst = open.max();
        let blind = unproven.iter().any(|gap| {
            use Unproven::{NoRecordedDependencies, SpanRefused, SpansMissing, UnresolvedDependency};
            matches!(gap, NoRecordedDependencies | UnresolvedDependency | SpansMissing | SpanRefused)
        });
        let state = match worst {
            _ if superseded => State::Superseded,
            Some(state) => state,
            None if blind => State::Unknown,
            None => State::Unaffected,
        };
        Self { state, quarantined: worst.is_some() }
    }
}

/// The decisions that a campaign hit, by what has become of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Held as `STALE`.
    pub stale: u64,
    /// Held as `AT_RISK`.
    pub at_risk: u64,
    /// Held as `UNKNOWN`.
    pub unknown: u64,
    /// Replaced by a replay.
    pub recovered: u64,
    /// Let stand by an operator.
    pub released: u64,
}

impl Tally {
    /// Counts `decisions` more whose worst finding is `state`.
    pub fn add(&mut self, state: State, settlement: Settlement, decisions: u64) {
        *match (settlement, state) {
            (Settlement::Recovered, _) => &mut self.recovered,
            (Settlement::Released, _) => &mut self.released,
            (Settlement::Open, State::Stale) => &mut self.stale,
            (Settlement::Open, State::AtRisk) => &mut self.at_risk,
            (Settlement::Open, _) => &mut self.unknown,
        } += decisions;
    }

    /// How many are still held.
    pub fn held(&self) -> u64 {
        self.stale + self.at_risk + self.unknown
    }

    /// One line for people.
    pub fn summary(&self) -> String {
        format!("{} decisions held, {} recovered, {} released", self.held(), self.recovered, self.released)
    }

    /// How many were ever held.
    pub fn affected(&self) -> u64 {
        self.held() + self.recovered + self.released
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, tally| Self {
            stale: sum.stale + tally.stale,
            at_risk: sum.at_risk + tally.at_risk,
            unknown: sum.unknown + tally.unknown,
            recovered: sum.recovered + tally.recovered,
            released: sum.released + tally.released,
        })
    }
}
