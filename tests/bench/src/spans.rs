//! Spans with holes for what differs from run to run, encoded once as JSON or protobuf.
//!
//! Encoding each run afresh would take the processors from what is being measured. A hole has a fixed
//! width, so filling it leaves every length right.

use glassbox_dbom::Digest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::{self as otlp, ResourceSpans, ScopeSpans};
use prost::Message as _;
use serde_json::{Value, json};

use crate::traffic::{DATASETS, POPULAR};

const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/gen-ai/1.42.0";
const EVIDENCE: &str = "glassbox.evidence.observed";

/// Holes: the run's own 32 hex digits, a digest, and the two digits of each of its three datasets.
pub const RUN: &str = "<run___________________________>";
pub const DIGEST: &str = "<digest________________________________________________________>";
pub const TABLES: [&str; 3] = ["<0", "<1", "<2"];
const RAW_TRACE: &str = "<trace_________>";

pub type Attributes = Vec<(&'static str, String)>;

#[derive(Debug, Clone, Default)]
pub struct Span {
    pub id: u64,
    pub parent: Option<u64>,
    pub name: String,
    pub attributes: Attributes,
    pub evidence: Vec<Attributes>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    Json,
    Protobuf,
    Grpc,
}

/// Some of a run's spans, encoded.
pub struct Template {
    wire: Wire,
    bytes: Vec<u8>,
    /// Where each hole is, and which it is.
    holes: Vec<(usize, usize)>,
}

impl Template {
    pub fn new(spans: &[Span], wire: Wire) -> Self {
        let bytes = if wire == Wire::Json { as_json(spans) } else { as_protobuf(spans) };
        let kinds = [RUN, DIGEST, TABLES[0], TABLES[1], TABLES[2], RAW_TRACE];
        // In protobuf a length can look like the start of a hole, so a table's is known by what precedes it.
        let hole = |at: usize| {
            let kind = kinds.iter().position(|kind| bytes[at..].starts_with(kind.as_bytes()))?;
            (kinds[kind].len() > 2 || bytes[..at].ends_with(b".t")).then_some((at, kind))
        };
        Self { wire, holes: (0..bytes.len()).filter_map(hole).collect(), bytes }
    }

    /// The body of a request for these runs.
    pub fn export(&self, runs: std::ops::Range<u32>) -> Vec<u8> {
        let (start, between, end): (&[u8], &[u8], &[u8]) = match self.wire {
            Wire::Json => (br#"{"resourceSpans":["#, b",", b"]}"),
            Wire::Protobuf => (b"", b"", b""),
            Wire::Grpc => (&[0; 5], b"", b""),
        };
        let mut body = Vec::with_capacity(runs.len() * (self.bytes.len() + 1) + 32);
        body.extend(start);
        for run in runs.clone() {
            body.extend(if run == runs.start { b"" } else { between });
            self.fill(run, &mut body);
        }
        body.extend(end);
        if self.wire == Wire::Grpc {
            let length = u32::try_from(body.len() - 5).unwrap_or(u32::MAX);
            body[1..5].copy_from_slice(&length.to_be_bytes());
        }
        body
    }

    fn fill(&self, run: u32, body: &mut Vec<u8>) {
        let id = Digest::of(run.to_be_bytes());
        let table = |offset: u32| 1 + (run + offset) % (DATASETS - 1);
        let tables = [if run.is_multiple_of(10) { POPULAR } else { table(0) }, table(33), table(66)];
        let (hex, [a, b, c]) = (id.to_string(), tables.map(|number| format!("{number:02}")));
        let offset = body.len();
        body.extend(&self.bytes);
        for &(at, kind) in &self.holes {
            // No two digests of a real run are alike, and they would compress if they were.
            let digest = (kind == 1).then(|| Digest::of([&id.0[..], &at.to_be_bytes()].concat()).to_string());
            let values = [
                &hex.as_bytes()[..32],
                digest.as_deref().unwrap_or_default().as_bytes(),
                a.as_bytes(),
                b.as_bytes(),
                c.as_bytes(),
                &id.0[..16],
            ];
            body[offset + at..][..values[kind].len()].copy_from_slice(values[kind]);
        }
    }
}

impl Span {
    /// A span starts at its id in microseconds. The first lasts a minute, and so holds the others.
    fn times(&self) -> (u64, u64) {
        let start = 1_772_359_200_000_000_000 + self.id * 1000;
        (start, start + if self.id == 1 { 60_000_000_000 } else { 500 })
    }
}

fn as_json(spans: &[Span]) -> Vec<u8> {
    let attributes = |pairs: &Attributes| -> Value {
        pairs.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
    };
    let span = |span: &Span| {
        let (start, end) = span.times();
        let event =
            |pairs| json!({"name": EVIDENCE, "timeUnixNano": start.to_string(), "attributes": attributes(pairs)});
        json!({
            "traceId": RUN,
            "spanId": format!("{:016x}", span.id),
            "parentSpanId": span.parent.map(|id| format!("{id:016x}")).unwrap_or_default(),
            "name": span.name,
            "kind": 1,
            "startTimeUnixNano": start.to_string(),
            "endTimeUnixNano": end.to_string(),
            "attributes": attributes(&span.attributes),
            "events": span.evidence.iter().map(event).collect::<Value>(),
            "status": {},
        })
    };
    json!({"scopeSpans": [{"schemaUrl": SCHEMA_URL, "spans": spans.iter().map(span).collect::<Value>()}]})
        .to_string()
        .into()
}

#[allow(clippy::needless_update, reason = "the generated types gain members with each release")]
fn as_protobuf(spans: &[Span]) -> Vec<u8> {
    let attribute = |(key, value): &(&str, String)| KeyValue {
        key: (*key).to_owned(),
        value: Some(AnyValue { value: Some(any_value::Value::StringValue(value.clone())) }),
        ..KeyValue::default()
    };
    let span = |span: &Span| {
        let (start, end) = span.times();
        let event = |pairs: &Attributes| otlp::span::Event {
            name: EVIDENCE.to_owned(),
            time_unix_nano: start,
            attributes: pairs.iter().map(attribute).collect(),
            ..otlp::span::Event::default()
        };
        otlp::Span {
            trace_id: RAW_TRACE.into(),
            span_id: span.id.to_be_bytes().into(),
            parent_span_id: span.parent.map(|id| id.to_be_bytes().into()).unwrap_or_default(),
            name: span.name.clone(),
            kind: 1,
            start_time_unix_nano: start,
            end_time_unix_nano: end,
            attributes: span.attributes.iter().map(attribute).collect(),
            events: span.evidence.iter().map(event).collect(),
            ..otlp::Span::default()
        }
    };
    let scope = ScopeSpans { schema_url: SCHEMA_URL.to_owned(), spans: spans.iter().map(span).collect(), scope: None };
    let resource_spans = vec![ResourceSpans { scope_spans: vec![scope], ..ResourceSpans::default() }];
    ExportTraceServiceRequest { resource_spans }.encode_to_vec()
}
