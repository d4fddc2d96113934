//! Why a run gets no receipt. Nothing here can hold a raw value: only ids and our own words.

use std::borrow::Cow;
use std::fmt;

use glassbox_dbom::{Name, SpanId, TraceId};
use serde::{Deserialize, Serialize};

use crate::SCHEMA_URL;
use crate::assemble::MAX_NESTING;

/// What is wrong with a span.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, strum::IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Defect {
    #[error("its trace id must be 16 bytes, and its span and parent ids 8, and not all zero")]
    MalformedId,
    #[error("its schema URL must be {SCHEMA_URL}")]
    WrongSchemaUrl,
    #[error("it has dropped attributes; raise the SDK's attribute limits")]
    DroppedAttributes,
    #[error("it has dropped events; raise OTEL_SPAN_EVENT_COUNT_LIMIT")]
    DroppedEvents,
    #[error("duplicate span identity: the request holds this span twice")]
    DuplicateSpan,
    #[error("duplicate span identity: two different spans have this id")]
    ConflictingSpans,
    #[error("ambiguous agent span: another agent span claims the same run id")]
    AmbiguousAgentSpan,
    #[error("the sender's key may not send runs of this agent")]
    ForeignAgent,
    #[error("it names a run of a team that the sender's key is not in")]
    ForeignRun,
    #[error("its agents are nested more than {MAX_NESTING} deep")]
    NestedTooDeeply,
    #[error("the end of its run never arrived")]
    NeverFinished,
    #[error("a span of its run came after the rest had expired; raise --staging-seconds")]
    AfterExpiry,
    #[error("its trace has more than {0} staged spans; start a trace for each run, or raise --max-trace-spans")]
    TraceTooLong(usize),
    #[error("attribute {0} is missing")]
    MissingAttribute(Cow<'static, str>),
    #[error("attribute {0} is given twice")]
    RepeatedAttribute(Cow<'static, str>),
    #[error("attribute {key} must be {expected}")]
    MalformedAttribute { key: Cow<'static, str>, expected: Cow<'static, str> },
    #[error("{0}")]
    BrokenRule(Cow<'static, str>),
}

impl Defect {
    pub(crate) fn rule(text: &'static str) -> Self {
        Self::BrokenRule(text.into())
    }

    /// The defect's name, as metrics and records give it.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

/// A run, or a lone span, that is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The trace.
    pub trace_id: TraceId,
    /// The id that its fragments have.
    pub staged_under: TraceId,
    /// The span at fault.
    pub span_id: SpanId,
    /// The run that gets no receipt, if it is known.
    pub run_id: Option<Name>,
    /// The fault.
    pub defect: Defect,
    /// Every span that is refused with it.
    pub spans: Vec<SpanId>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "span {} of trace {}: {}", self.span_id, self.trace_id, self.defect)
    }
}
