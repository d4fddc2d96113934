//! The status that all three kinds share, with the conditions that kstatus reads.

use glassbox_materiality::Tally;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Kubernetes cuts an event's note at 1 kB.
const MAX_MESSAGE_BYTES: usize = 1000;

/// What the operator last observed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status<Detail> {
    /// The generation that this status describes, or -1 before the operator has seen the object.
    #[serde(default)]
    pub observed_generation: i64,
    /// Where the object stands, in one word.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub phase: String,
    /// Ready, with Reconciling or Stalled while either is true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// What is particular to the kind.
    #[serde(flatten)]
    pub detail: Detail,
}

/// Decisions, by what has become of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// Still held: the sum of stale, atRisk and unknown.
    pub held: i64,
    /// Held because something that they were seen to read has changed.
    pub stale: i64,
    /// Held because something that they may have read has changed.
    pub at_risk: i64,
    /// Held because it cannot be told what they read.
    pub unknown: i64,
    /// Replaced by a replay.
    pub recovered: i64,
    /// Let stand by a signed release.
    pub released: i64,
}

/// How an object looks to those who wait for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    /// Nothing is left to do.
    Ready,
    /// The operator is working on it.
    Reconciling,
    /// It waits for a person.
    Waiting,
    /// It will not become ready.
    Stalled,
}

/// What a reconciler found.
#[derive(Debug, Clone, PartialEq)]
pub struct Observation<Detail> {
    /// Its health.
    pub health: Health,
    /// Its phase.
    pub phase: &'static str,
    /// The reason of its conditions, and of the event when that changes.
    pub reason: &'static str,
    /// For people.
    pub message: String,
    /// The rest of its status.
    pub detail: Detail,
}

impl<Detail: Default> Observation<Detail> {
    /// An object that the operator will not act on.
    pub fn refused(reason: &'static str, message: String) -> Self {
        Self { health: Health::Stalled, phase: "Refused", reason, message, detail: Detail::default() }
    }
}

impl<Detail> Status<Detail> {
    /// The status that says `observed`. A time moves only when its condition flips, so observing
    /// the same thing twice gives the same status, and nothing to write.
    pub fn next(previous: Option<&Self>, observed: Observation<Detail>, generation: i64, now: Timestamp) -> Self {
        let Observation { health, phase, reason, mut message, detail } = observed;
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let condition = |(kind, holds): (&str, bool)| {
            let status = if holds { "True" } else { "False" };
            let standing = previous.and_then(|previous| previous.condition(kind)).filter(|old| old.status == status);
            Condition {
                type_: kind.to_owned(),
                status: status.to_owned(),
                reason: reason.to_owned(),
                message: message.clone(),
                observed_generation: Some(generation),
                last_transition_time: standing.map_or(Time(now), |old| old.last_transition_time.clone()),
            }
        };
        let abnormal = match health {
            Health::Reconciling => Some(("Reconciling", true)),
            Health::Stalled => Some(("Stalled", true)),
            Health::Ready | Health::Waiting => None,
        };
        let conditions = [("Ready", health == Health::Ready)].into_iter().chain(abnormal).map(condition).collect();
        Self { observed_generation: generation, phase: phase.to_owned(), conditions, detail }
    }

    /// The condition of this type, if it is set.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }
}

/// A count as the API server holds it.
pub(crate) fn count(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

impl From<Tally> for Counts {
    fn from(tally: Tally) -> Self {
        let [held, stale, at_risk, unknown, recovered, released] =
            [tally.held(), tally.stale, tally.at_risk, tally.unknown, tally.recovered, tally.released].map(count);
        Self { held, stale, at_risk, unknown, recovered, released }
    }
}
