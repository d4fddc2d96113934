//! Runtime events, read as the spans that a runtime would have exported for them.
//!
//! They then meet the pinned profile like any other span. What is not renamed here, such as
//! `metadata`, is never looked at.

use std::collections::BTreeMap;

use glassbox_dbom::{SpanId, Stamp, TraceId};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::profile::{EVIDENCE_EVENT, OPERATION, RUN_ID};
use crate::{Attribute, Event, SCHEMA_URL, Span};

/// An event's attributes, and their names in the profile.
const RENAMED: &[(&str, &str)] = &[
    ("run.status", "glassbox.run.status"),
    ("output.digest", "glassbox.output.digest"),
    ("tool.id", "gen_ai.tool.name"),
    ("action.effect", "glassbox.action.effect"),
    ("action.status", "glassbox.action.status"),
    ("action.input_digest", "glassbox.action.input_digest"),
    ("action.output_digest", "glassbox.action.output_digest"),
    ("action.idempotency_key", "glassbox.action.idempotency_key"),
    ("action.approval_id", "glassbox.approval.receipt_id"),
    ("datahub.urn", "glassbox.datahub.urn"),
    ("datahub.schema_field_urn", "glassbox.datahub.schema_field_urn"),
    ("evidence.entity_type", "glassbox.evidence.entity_type"),
    ("evidence.state", "glassbox.evidence.state"),
    ("evidence.role", "glassbox.evidence.role"),
    ("evidence.representation_digest", "glassbox.evidence.representation_digest"),
    ("evidence.source_span_id", "glassbox.evidence.source_span_id"),
    ("evidence.capture_method", "glassbox.evidence.capture_method"),
    ("evidence.rule_id", "glassbox.evidence.rule_id"),
    ("evidence.confidence", "glassbox.evidence.confidence"),
];

/// Events in the format `RuntimeEvent` 0.1.0, of any number of runs, in any order.
#[derive(Default)]
pub struct RuntimeEvents(Vec<RuntimeEvent>);

/// Why text is not runtime events. The parser's own message may quote the text, so it is not given.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: expected runtime events of version 0.1.0, as a JSON array or one to a line")]
pub struct EventError {
    line: usize,
    column: usize,
}

#[derive(Deserialize, PartialEq)]
struct RuntimeEvent {
    spec_version: glassbox_dbom::receipt::SpecVersion,
    sequence: u64,
    occurred_at: Stamp,
    kind: Kind,
    trace_id: TraceId,
    span_id: SpanId,
    parent_span_id: Option<SpanId>,
    run_id: String,
    parent_run_id: Option<String>,
    #[serde(rename = "agent.id")]
    agent: String,
    #[serde(rename = "agent.version")]
    agent_version: Option<String>,
    #[serde(rename = "workflow.id")]
    workflow: String,
    #[serde(rename = "workflow.version")]
    workflow_version: Option<String>,
    attributes: Map<String, Value>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
enum Kind {
    #[serde(rename = "glassbox.run.started")]
    RunStarted,
    #[serde(rename = "glassbox.run.finished")]
    RunFinished,
    #[serde(rename = "glassbox.evidence.observed")]
    Evidence,
    #[serde(rename = "glassbox.action.attempted")]
    ActionAttempted,
    #[serde(rename = "glassbox.action.finished")]
    ActionFinished,
}

impl RuntimeEvents {
    /// Reads a JSON array of events, or one event after another.
    pub fn parse(text: &[u8]) -> Result<Self, EventError> {
        let events = if text.trim_ascii_start().starts_with(b"[") {
            serde_json::from_slice(text)
        } else {
            serde_json::Deserializer::from_slice(text).into_iter().collect()
        };
        events.map(Self).map_err(|error| EventError { line: error.line(), column: error.column() })
    }

    /// Adds events from elsewhere, since a run's events may be in several files.
    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// A span for each run and each action. A run's evidence is on its span.
    pub fn spans(&self) -> Vec<Span<'_>> {
        let mut events: Vec<_> = self.0.iter().collect();
        events.sort_by_key(|event| (event.trace_id, event.sequence, event.span_id));
        events.dedup();

        let mut evidence = BTreeMap::<_, Vec<Event>>::new();
        let mut histories = BTreeMap::<_, Vec<&RuntimeEvent>>::new();
        for event in events {
            if event.kind == Kind::Evidence {
                let (id, time, attributes) = (Some(event.span_id), event.time(), event.renamed().collect());
                let read = Event { id, name: EVIDENCE_EVENT, time, attributes };
                evidence.entry((event.trace_id, &event.run_id)).or_default().push(read);
            } else {
                histories.entry((event.trace_id, event.span_id)).or_default().push(event);
            }
        }

        let mut spans = Vec::new();
        for history in histories.values() {
            let start = history.iter().find(|event| !event.is_end());
            // Two ends give two spans with one id, which is refused as on any other route.
            let ends: Vec<_> = history.iter().filter(|event| event.is_end()).collect();
            for last in if ends.is_empty() { Vec::from_iter(start) } else { ends } {
                // An action that is blocked is never attempted, but a run cannot do without its start.
                let start = start.or((!last.is_run()).then_some(last)).map_or(0, |start| start.time());
                let events = last.is_run().then(|| evidence.remove(&(last.trace_id, &last.run_id))).flatten();
                spans.push(Span { start, events: events.unwrap_or_default(), ..last.span() });
            }
        }
        // Reads whose run has neither start nor end are work that never finished.
        spans.extend(evidence.into_iter().map(|((trace_id, run_id), events)| Span {
            trace_id: Some(trace_id),
            span_id: events[0].id,
            attributes: vec![(RUN_ID, Attribute::Text(run_id))],
            events,
            ..Span::default()
        }));
        spans
    }
}

impl RuntimeEvent {
    fn is_run(&self) -> bool {
        matches!(self.kind, Kind::RunStarted | Kind::RunFinished)
    }

    fn is_end(&self) -> bool {
        matches!(self.kind, Kind::RunFinished | Kind::ActionFinished)
    }

    fn time(&self) -> u64 {
        self.occurred_at.instant().as_nanosecond().try_into().unwrap_or_default()
    }

    /// The span that ends with this event.
    fn span(&self) -> Span<'_> {
        let operation = if self.is_run() { "invoke_agent" } else { "execute_tool" };
        let envelope = [
            (OPERATION, Some(operation)),
            (RUN_ID, Some(&*self.run_id)),
            ("glassbox.parent_run.id", self.parent_run_id.as_deref()),
            ("gen_ai.agent.id", Some(&*self.agent)),
            ("gen_ai.agent.version", self.agent_version.as_deref()),
            ("gen_ai.workflow.name", Some(&*self.workflow)),
            ("glassbox.workflow.version", self.workflow_version.as_deref()),
        ];
        let envelope = envelope.into_iter().filter_map(|(key, text)| Some((key, Attribute::Text(text?))));
        let status = self.attributes.get(if self.is_run() { "run.status" } else { "action.status" });
        Span {
            trace_id: Some(self.trace_id),
            span_id: Some(self.span_id),
            parent_id: self.parent_span_id,
            name: operation,
            schema_url: SCHEMA_URL,
            end: self.time(),
            failed: matches!(status.and_then(Value::as_str), Some("FAILED" | "BLOCKED")),
            attributes: envelope.chain(self.renamed()).collect(),
            sequence: Some(self.sequence),
            ..Span::default()
        }
    }

    fn renamed(&self) -> impl Iterator<Item = (&str, Attribute<'_>)> {
        RENAMED.iter().filter_map(|(ours, in_profile)| {
            let value = match self.attributes.get(*ours)? {
                Value::Null => return None,
                Value::String(text) => Attribute::Text(text),
                other => other.as_f64().map_or(Attribute::Other, Attribute::Double),
            };
            Some((*in_profile, value))
        })
    }
}
