//! What a change means for a decision, and what all its findings mean together.

use std::collections::BTreeSet;

use glassbox_dbom::{Name, Unproven};
use serde::{Deserialize, Serialize};

/// Whether a decision still stands. Later variants outrank earlier ones.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "docs/invalidation.md has the decision table")]
pub enum Reason {
    CorrectedByReplay,
    ReadAfterChange,
    CompleteFieldLineageProvesFieldUnused,
    MatchedAssetDependencyStateUnknown,
    ExactDependencyStateUnknown,
    FieldLineageIncompleteOrWildcardUnknown,
    MatchedDependencyNotObserved,
    FieldAdditionMayAffectWildcard,
    SemanticReferenceMaterialityUnproven,
    ObservedSemanticConstraintChanged,
    ObservedMaterialDependencyChanged,
}

impl Reason {
    /// The state that this rule gives.
    pub fn state(self) -> State {
        match self {
            Self::CorrectedByReplay | Self::ReadAfterChange | Self::CompleteFieldLineageProvesFieldUnused => {
                State::Unaffected
            }
            Self::MatchedAssetDependencyStateUnknown | Self::ExactDependencyStateUnknown => State::Unknown,
            Self::FieldLineageIncompleteOrWildcardUnknown
            | Self::MatchedDependencyNotObserved
            | Self::FieldAdditionMayAffectWildcard
            | Self::SemanticReferenceMaterialityUnproven => State::AtRisk,
            Self::ObservedSemanticConstraintChanged | Self::ObservedMaterialDependencyChanged => State::Stale,
        }
    }
}

/// The verdict on one receipt for one change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assessment {
    /// The rule that applied.
    pub reason: Reason,
    /// The evidence that it applied to.
    pub matched: BTreeSet<Name>,
}

impl Assessment {
    /// The state that the rule gives.
    pub fn state(&self) -> State {
        self.reason.state()
    }

    /// Whether this is a finding: a reason to hold the decision.
    pub fn quarantines(&self) -> bool {
        self.state() != State::Unaffected
    }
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
}

impl Tally {
    /// Counts `decisions` more in `state`.
    pub fn add(&mut self, state: State, decisions: u64) {
        match state {
            State::Stale => self.stale += decisions,
            State::AtRisk => self.at_risk += decisions,
            State::Unknown => self.unknown += decisions,
            State::Superseded => self.recovered += decisions,
            State::Unaffected => {}
        }
    }

    /// How many are still held.
    pub fn held(&self) -> u64 {
        self.stale + self.at_risk + self.unknown
    }

    /// How many were ever held.
    pub fn affected(&self) -> u64 {
        self.held() + self.recovered
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, tally| Self {
            stale: sum.stale + tally.stale,
            at_risk: sum.at_risk + tally.at_risk,
            unknown: sum.unknown + tally.unknown,
            recovered: sum.recovered + tally.recovered,
        })
    }
}
