//! What is kept of a span. These types are the allow-list: what they cannot hold is never stored.

use std::sync::Arc;

use glassbox_dbom::receipt::{ActionStatus, Effect, EvidenceRole, EvidenceState, Provenance, RunStatus};
use glassbox_dbom::{Digest, Name, SpanId, Urn};
use glassbox_lineage::{Statement, Unparsable};
use serde::{Deserialize, Serialize};

use crate::config::{AgentConfig, Database};
use crate::{Defect, profile};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub span: SpanId,
    pub parent: Option<SpanId>,
    /// The run that the span says it belongs to. For an agent span, its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<Name>,
    pub role: Role,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Read>,
    /// Whether the SDK dropped some of its attributes or events.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
    /// The length of its longest attribute, which shows where the SDK cuts them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub longest: Option<usize>,
    /// What the configuration says of it, so that a process without the configuration can finish the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Declared>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Any other span. It matters only as the way from an agent to its tools.
    Link,
    /// A link that holds the work of the agent span beside it, if there is one of this name.
    Task {
        name: Name,
        during: Interval,
    },
    Agent(Box<Agent>),
    Tool(Box<Tool>),
    Model(Box<Model>),
    Query(Box<Query>),
    /// A search of some store that the span does not name.
    Retrieval {
        time: u64,
    },
    /// Kept so that its run is refused too, even if that arrives in another request.
    Refused {
        defect: Defect,
        agent: bool,
    },
    /// What remains after the staging time: enough to tell a redelivery from a late span.
    Expired {
        fingerprint: u32,
        agent: bool,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Declared {
    Agent(Arc<AgentConfig>),
    Model(Box<Pins>),
    Database(Arc<Database>),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interval {
    pub start: u64,
    pub end: u64,
}

/// Which agent, tool or model exactly.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pins {
    pub version: Option<Name>,
    pub source_digest: Option<Digest>,
    pub datahub_urn: Option<Urn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Agent {
    pub dialect: Name,
    pub during: Interval,
    pub id: Name,
    pub pins: Pins,
    pub workflow: Name,
    pub workflow_version: Option<Name>,
    pub parent_run_id: Option<Name>,
    pub status: RunStatus,
    pub input_digest: Option<Digest>,
    pub output_digest: Option<Digest>,
    pub keyed_digests: bool,
    pub counts: Option<Counts>,
}

/// How many spans a run says that it made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub tool_calls: usize,
    pub child_runs: usize,
    /// Without it, the evidence is taken to be on spans that are counted.
    pub evidence_events: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tool {
    pub during: Interval,
    pub sequence: Option<u64>,
    pub id: Name,
    pub pins: Pins,
    pub schema_digest: Option<Digest>,
    pub effect: Effect,
    pub status: ActionStatus,
    pub idempotency_key: Option<Digest>,
    pub approval_id: Option<Name>,
    pub input_digest: Option<Digest>,
    pub output_digest: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Model {
    pub id: Name,
    pub pins: Pins,
    pub start: u64,
    pub input_digest: Option<Digest>,
    pub output_digest: Option<Digest>,
}

/// A call to a database.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Query {
    pub time: u64,
    pub system: Name,
    pub failed: bool,
    pub statement: Result<Statement, Unparsable>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Read {
    /// The id that its source gave it.
    pub id: Option<SpanId>,
    /// Its position among all of the span's events.
    pub index: usize,
    pub time: u64,
    pub entity_type: Name,
    pub asset: Option<Urn>,
    pub field: Option<Urn>,
    pub state: EvidenceState,
    pub role: EvidenceRole,
    pub digest: Option<Digest>,
    pub source_span: Option<SpanId>,
    pub provenance: Provenance,
    /// Every field that was read of this dataset is recorded.
    pub complete: bool,
}

impl Fact {
    /// A span that is nothing but its place in the trace.
    pub fn link(span: SpanId, parent: Option<SpanId>, run_id: Option<Name>) -> Self {
        Self {
            span,
            parent,
            run_id,
            role: Role::Link,
            reads: Vec::new(),
            dropped: false,
            longest: None,
            declared: None,
        }
    }

    pub fn starts_run(&self) -> bool {
        matches!(self.role, Role::Agent(_) | Role::Refused { agent: true, .. } | Role::Expired { agent: true, .. })
    }

    pub fn is_expired(&self) -> bool {
        matches!(self.role, Role::Expired { .. })
    }

    pub fn agent(&self) -> Option<&Agent> {
        if let Role::Agent(agent) = &self.role { Some(agent) } else { None }
    }

    pub fn tool(&self) -> Option<&Tool> {
        if let Role::Tool(tool) = &self.role { Some(tool) } else { None }
    }

    /// Whether it starts a run, or shows that some run did something.
    pub fn is_activity(&self) -> bool {
        matches!(self.role, Role::Agent(_) | Role::Tool(_) | Role::Refused { .. }) || !self.reads.is_empty()
    }

    /// Whether the pinned profile binds it.
    pub fn is_pinned(&self) -> bool {
        self.agent().is_some_and(Agent::is_pinned) || self.tool().is_some_and(Tool::is_pinned) || !self.reads.is_empty()
    }

    /// The run that it says it is part of.
    pub fn named_run(&self) -> Option<&Name> {
        if self.starts_run() { self.agent()?.parent_run_id.as_ref() } else { self.run_id.as_ref() }
    }

    /// What the span itself showed. Two accounts of a span agree if this does, whatever was declared.
    pub fn shown(&self) -> impl PartialEq + Serialize {
        (self.span, self.parent, &self.run_id, &self.role, &self.reads, self.dropped, self.longest)
    }

    pub fn fingerprint(&self) -> u32 {
        let digest = Digest::of(serde_json::to_vec(&self.shown()).expect("facts have string keys"));
        u32::from_be_bytes(std::array::from_fn(|index| digest.0[index]))
    }

    /// This span, refused for `defect`.
    pub fn refused(&self, defect: Defect) -> Self {
        Self { role: Role::Refused { defect, agent: self.starts_run() }, ..self.clone() }
    }
}

impl Agent {
    pub fn is_pinned(&self) -> bool {
        self.dialect.as_str() == profile::DIALECT
    }
}

impl Tool {
    /// The profile demands an input digest, and no dialect has one.
    pub fn is_pinned(&self) -> bool {
        self.input_digest.is_some()
    }
}

impl Counts {
    pub fn are_met_by(self, arrived: Self) -> bool {
        (self.tool_calls, self.child_runs) == (arrived.tool_calls, arrived.child_runs)
            && self.evidence_events.is_none_or(|events| events == arrived.evidence_events.unwrap_or_default())
    }
}

impl Pins {
    /// These pins, with `declared` ones for those that are missing.
    pub fn or(&self, declared: Self) -> Self {
        Self {
            version: self.version.clone().or(declared.version),
            source_digest: self.source_digest.or(declared.source_digest),
            datahub_urn: self.datahub_urn.clone().or(declared.datahub_urn),
        }
    }
}

impl Interval {
    pub fn holds(self, time: u64) -> bool {
        (self.start..=self.end).contains(&time)
    }

    pub fn encloses(self, other: Self) -> bool {
        self.holds(other.start) && self.holds(other.end)
    }
}

impl Read {
    /// The assets that it names: a field counts as its dataset.
    pub fn assets(&self) -> impl Iterator<Item = Urn> {
        let asset = |urn: &Urn| urn.as_field().map_or_else(|| urn.clone(), |(dataset, _)| dataset);
        self.asset.iter().chain(&self.field).map(asset)
    }
}
