//! The signed facts that GlassBox adds to DBOM 0.1.0, under `extensions`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Digest, Name, Payload, Urn};

/// GlassBox's extensions. A receipt without them claims nothing, so nothing about it is proven.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// The conventions by which the spans were read.
    #[serde(rename = "glassbox.dialect", skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Name>,
    /// What the spans could not show.
    #[serde(rename = "glassbox.unproven")]
    pub unproven: BTreeSet<Unproven>,
    /// The digest of the run's input.
    #[serde(rename = "glassbox.input_digest", skip_serializing_if = "Option::is_none")]
    pub input_digest: Option<Digest>,
    /// Whether the digests of values are keyed, so that only the key's holder can check one.
    #[serde(rename = "glassbox.keyed_digests", skip_serializing_if = "std::ops::Not::not")]
    pub keyed_digests: bool,
    /// Datasets of which the run read the listed fields and no others.
    #[serde(rename = "glassbox.complete_field_lineage", skip_serializing_if = "BTreeSet::is_empty")]
    pub complete_field_lineage: BTreeSet<Urn>,
    /// Assets that the run claimed and the catalog did not hold at the time.
    #[serde(rename = "glassbox.unverified_urns", skip_serializing_if = "BTreeSet::is_empty")]
    pub unverified_urns: BTreeSet<Urn>,
    /// Datasets that the run's SQL wrote to.
    #[serde(rename = "glassbox.written_urns", skip_serializing_if = "BTreeSet::is_empty")]
    pub written_urns: BTreeSet<Urn>,
    /// The runs that this one called. Their reads are among its evidence, and their effects bear on its replay.
    #[serde(rename = "glassbox.child_runs", skip_serializing_if = "BTreeSet::is_empty")]
    pub child_runs: BTreeSet<Name>,
    /// The calls that a replay must answer, in the order in which they began.
    #[serde(rename = "glassbox.calls", skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// How long after the run its decision still matters, if the agent has a lifetime.
    #[serde(rename = "glassbox.lifetime_seconds", skip_serializing_if = "Option::is_none")]
    pub lifetime_seconds: Option<u32>,
    /// The campaigns whose changes a replay has already corrected this decision for.
    #[serde(rename = "glassbox.corrected_for", skip_serializing_if = "BTreeSet::is_empty")]
    pub corrected_for: BTreeSet<Digest>,
}

/// A call that the agent or a sub-agent made. One made inside a tool is part of that tool's call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// What was called.
    pub kind: Callee,
    /// Its id.
    pub name: Name,
    /// The digest of the arguments, or of the prompt.
    pub arguments: Digest,
    /// The digest of the result, if it was recorded.
    pub result: Option<Digest>,
    /// The evidence that was read inside it, by position in the receipt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<usize>,
}

/// What an agent calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Callee {
    Tool,
    Model,
}

/// A part of a decision's provenance that is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Unproven {
    /// The agent span gives no counts, so spans may be missing.
    RunNotProvenWhole,
    /// The spans that arrived do not match the agent span's counts.
    SpansMissing,
    /// A span of this run, or of one that it called, was refused.
    SpanRefused,
    /// The SDK dropped attributes or events of one of its spans.
    DataDropped,
    /// The run recorded no reads.
    NoRecordedDependencies,
    /// A read names no asset, or its state is `UNKNOWN`.
    UnresolvedDependency,
    /// The catalog did not hold an asset that the run claimed.
    UnverifiedUrn,
    /// The run may have read more fields of a dataset than it lists.
    FieldLineageIncomplete,
    /// A digest that the format demands was not supplied.
    DigestMissing,
    /// The agent, a tool or a model lacks a version or a digest.
    PinsMissing,
}

impl Unproven {
    /// Whether the receipt may leave out something that the run read or did.
    pub fn hides_activity(self) -> bool {
        matches!(self, Self::RunNotProvenWhole | Self::SpansMissing | Self::SpanRefused | Self::DataDropped)
    }
}

impl Claims {
    /// The claims of a receipt.
    pub fn of(payload: &Payload) -> Self {
        let stated = Self::deserialize(&payload.extensions).ok().filter(|claims| claims.dialect.is_some());
        stated.unwrap_or_else(|| Self { unproven: [Unproven::RunNotProvenWhole].into(), ..Self::default() })
    }

    /// The claims as a receipt holds them.
    pub fn to_extensions(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).expect("claims are a JSON object")
    }
}
