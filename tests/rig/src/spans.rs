//! Small spans, made by chaining. Ids are numbers, and a span starts at its id in milliseconds.

use glassbox_compiler::{Attribute, Event, SCHEMA_URL, Span, SpanKind};
use glassbox_dbom::{SpanId, TraceId};
use serde_json::{Value, json};

/// In every raw value of these spans, and so in nothing that is kept of them.
pub const MARKER: &str = "RAW-MARKER-51c9";

/// Some digest.
pub const DIGEST: &str = "5c2f6e0a9d1b4c7e8f3a6b9c0d2e4f618293a4b5c6d7e8f90a1b2c3d4e5f6071";

const EPOCH: u64 = 1_772_359_200_000_000_000;
const MILLISECOND: u64 = 1_000_000;
const EVIDENCE: &str = "glassbox.evidence.observed";

type Attributes = Vec<(String, Value)>;

/// A span that owns its parts.
#[derive(Debug, Clone)]
#[must_use]
pub struct TestSpan {
    trace: u128,
    id: u64,
    parent: Option<u64>,
    name: String,
    during: (u64, u64),
    server: bool,
    failed: bool,
    dropped: bool,
    attributes: Attributes,
    evidence: Vec<Attributes>,
}

/// A span that no convention knows.
pub fn span(id: u64, name: &str) -> TestSpan {
    let (attributes, evidence) = (vec![("app.note".to_owned(), json!(MARKER))], Vec::new());
    let (name, during) = (name.to_owned(), (id, id + 1));
    TestSpan {
        trace: 1,
        id,
        parent: None,
        name,
        during,
        server: false,
        failed: false,
        dropped: false,
        attributes,
        evidence,
    }
}

/// An agent span in the GenAI conventions. It lasts an hour.
pub fn agent(id: u64, name: &str) -> TestSpan {
    let span = span(id, &format!("invoke_agent {name}")).with("gen_ai.operation.name", "invoke_agent");
    span.with("gen_ai.agent.name", name).during(id, 3_600_000)
}

/// A tool span in the GenAI conventions.
pub fn tool(id: u64, name: &str) -> TestSpan {
    let span = span(id, &format!("execute_tool {name}")).with("gen_ai.operation.name", "execute_tool");
    span.with("gen_ai.tool.name", name).with("gen_ai.tool.call.arguments", MARKER)
}

/// A model span in the GenAI conventions.
pub fn chat(id: u64, model: &str) -> TestSpan {
    let span = span(id, "chat").with("gen_ai.operation.name", "chat");
    span.with("gen_ai.request.model", model).with("gen_ai.input.messages", MARKER)
}

/// A query to SQLite.
pub fn query(id: u64, sql: &str) -> TestSpan {
    span(id, "query").with("db.system", "sqlite").with("db.statement", sql)
}

/// An agent span in the pinned profile, for the run `run-{id}`.
pub fn pinned_agent(id: u64, name: &str) -> TestSpan {
    let span = agent(id, name).with("gen_ai.agent.id", name).with("gen_ai.workflow.name", "shop");
    let span = span.with("glassbox.run.id", format!("run-{id}")).with("glassbox.run.status", "SUCCEEDED");
    span.with("glassbox.output.digest", DIGEST)
}

/// A tool span in the pinned profile.
pub fn pinned_tool(id: u64, name: &str, effect: &str) -> TestSpan {
    let span = tool(id, name).with("glassbox.action.effect", effect).with("glassbox.action.status", "SUCCEEDED");
    span.with("glassbox.action.input_digest", DIGEST).with("glassbox.action.idempotency_key", MARKER)
}

/// The id that the span made with this number has.
pub fn span_id(id: u64) -> SpanId {
    SpanId(id.to_be_bytes())
}

/// An OTLP/JSON export.
pub fn export(spans: &[TestSpan]) -> Value {
    let spans: Value = spans.iter().map(TestSpan::json).collect();
    json!({"resourceSpans": [{"scopeSpans": [{"schemaUrl": SCHEMA_URL, "spans": spans}]}]})
}

#[allow(missing_docs, reason = "each sets what it is named for")]
impl TestSpan {
    pub fn under(self, parent: u64) -> Self {
        Self { parent: Some(parent), ..self }
    }

    pub fn in_trace(self, trace: u128) -> Self {
        Self { trace, ..self }
    }

    pub fn during(self, start: u64, end: u64) -> Self {
        Self { during: (start, end), ..self }
    }

    pub fn server(self) -> Self {
        Self { server: true, ..self }
    }

    pub fn failed(self) -> Self {
        Self { failed: true, ..self }
    }

    pub fn with_dropped_attributes(self) -> Self {
        Self { dropped: true, ..self }
    }

    pub fn without(mut self, key: &str) -> Self {
        self.attributes.retain(|(name, _)| name != key);
        self
    }

    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        let mut span = self.without(key);
        span.attributes.push((key.to_owned(), value.into()));
        span
    }

    /// Adds the counts by which a runtime proves its run whole.
    pub fn counting(self, tool_calls: u64, child_runs: u64) -> Self {
        self.with("glassbox.run.tool_calls", tool_calls).with("glassbox.run.child_runs", child_runs)
    }

    /// Adds an evidence event.
    pub fn reading(mut self, entity_type: &str, urn: &str) -> Self {
        let pairs = [
            ("glassbox.evidence.entity_type", entity_type),
            ("glassbox.evidence.state", "OBSERVED"),
            ("glassbox.evidence.role", "INPUT"),
            ("glassbox.datahub.urn", urn),
        ];
        self.evidence.push(pairs.into_iter().map(|(key, value)| (key.to_owned(), json!(value))).collect());
        self
    }

    /// The span as the compiler takes it.
    pub fn neutral<'a>(&'a self) -> Span<'a> {
        let attribute = |(key, value): &'a (String, Value)| {
            let number = || value.as_i64().map_or(Attribute::Other, Attribute::Integer);
            (key.as_str(), value.as_str().map_or_else(number, Attribute::Text))
        };
        let (start, end) = self.times();
        let event = |pairs: &'a Attributes| Event {
            id: None,
            name: EVIDENCE,
            time: start,
            attributes: pairs.iter().map(attribute).collect(),
        };
        Span {
            trace_id: Some(TraceId(self.trace.to_be_bytes())),
            span_id: Some(span_id(self.id)),
            parent_id: self.parent.map(span_id),
            name: &self.name,
            kind: if self.server { SpanKind::Server } else { SpanKind::Internal },
            schema_url: SCHEMA_URL,
            start,
            end,
            failed: self.failed,
            attributes: self.attributes.iter().map(attribute).collect(),
            events: self.evidence.iter().map(event).collect(),
            dropped_attributes: self.dropped,
            ..Span::default()
        }
    }

    /// The span in OTLP/JSON.
    pub fn json(&self) -> Value {
        let attributes = |pairs: &Attributes| -> Value {
            let kind = |value: &Value| if value.is_string() { "stringValue" } else { "intValue" };
            pairs.iter().map(|(key, value)| json!({"key": key, "value": {kind(value): value}})).collect()
        };
        let (start, end) = self.times();
        let event = |pairs| json!({"name": EVIDENCE, "timeUnixNano": start, "attributes": attributes(pairs)});
        json!({
            "traceId": format!("{:032x}", self.trace),
            "spanId": span_id(self.id),
            "parentSpanId": self.parent.map(span_id),
            "name": self.name,
            "kind": 1 + u8::from(self.server),
            "startTimeUnixNano": start.to_string(),
            "endTimeUnixNano": end.to_string(),
            "status": {"code": 2 * u8::from(self.failed), "message": MARKER},
            "attributes": attributes(&self.attributes),
            "droppedAttributesCount": u8::from(self.dropped),
            "events": self.evidence.iter().map(event).collect::<Value>(),
        })
    }

    fn times(&self) -> (u64, u64) {
        (EPOCH + self.during.0 * MILLISECOND, EPOCH + self.during.1 * MILLISECOND)
    }
}
