//! What is kept of a span. These types are the allow-list: what they cannot hold is never stored.

use glassbox_dbom::receipt::{ActionStatus, Effect, Environment, EvidenceRole, EvidenceState, Provenance, RunStatus};
use glassbox_dbom::{Digest, Name, SpanId, TraceId, Urn};
use serde::{Deserialize, Serialize};

use crate::Defect;

/// What a receipt states and telemetry does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Where the agents run.
    pub environment: Environment,
    /// What they produce.
    pub output_kind: Name,
    /// The form of what they produce.
    pub output_mime_type: Name,
}

/// What one request held of one trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fragment {
    /// The trace.
    pub trace_id: TraceId,
    /// The settings of the receiver that took it in, so that any process can finish the work.
    pub(crate) settings: Settings,
    pub(crate) facts: Vec<Fact>,
}

impl Fragment {
    /// The spans that it holds.
    pub fn span_ids(&self) -> impl Iterator<Item = SpanId> {
        self.facts.iter().map(|fact| fact.span)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub span: SpanId,
    pub parent: Option<SpanId>,
    /// The run that the span says it belongs to. For an agent span, its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<Name>,
    pub role: Role,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Read>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Any other span. It matters only as the way from an agent to its tools.
    Link,
    Agent(Box<Agent>),
    Tool(Box<Tool>),
    /// Kept so that its run is refused too, even if that arrives in another request.
    Refused {
        defect: Defect,
        agent: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interval {
    pub start: u64,
    pub end: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Agent {
    pub during: Interval,
    pub id: Name,
    pub version: Option<Name>,
    pub source_digest: Option<Digest>,
    pub workflow: Name,
    pub workflow_version: Option<Name>,
    pub parent_run_id: Option<Name>,
    pub status: RunStatus,
    pub input_digest: Option<Digest>,
    pub output_digest: Option<Digest>,
    pub counts: Option<Counts>,
}

/// How many spans a run says that it made.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub tool_calls: usize,
    pub child_runs: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tool {
    pub during: Interval,
    pub id: Name,
    pub version: Option<Name>,
    pub source_digest: Option<Digest>,
    pub schema_digest: Option<Digest>,
    pub effect: Effect,
    pub status: ActionStatus,
    pub idempotency_key: Option<Digest>,
    pub approval_id: Option<Name>,
    pub input_digest: Option<Digest>,
    pub output_digest: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Read {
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
    /// The agent vouches that it records every field that it reads of this dataset.
    pub complete: bool,
}

impl Fact {
    pub fn starts_run(&self) -> bool {
        matches!(self.role, Role::Agent(_) | Role::Refused { agent: true, .. })
    }

    /// Whether a receipt would differ without it.
    pub fn is_activity(&self) -> bool {
        self.role != Role::Link || !self.reads.is_empty()
    }

    /// This span, refused for `defect`.
    pub fn refused(&self, defect: Defect) -> Self {
        Self { role: Role::Refused { defect, agent: self.starts_run() }, ..self.clone() }
    }
}

impl Interval {
    pub fn holds(self, time: u64) -> bool {
        (self.start..=self.end).contains(&time)
    }
}

impl Read {
    /// The assets that it names: a field counts as its dataset.
    pub fn assets(&self) -> impl Iterator<Item = Urn> {
        self.asset
            .iter()
            .chain(&self.field)
            .map(|urn| urn.as_field().map_or_else(|| urn.clone(), |(dataset, _)| dataset))
    }
}
