//! Test spans in protobuf.

use glassbox_compiler::{Attribute, SCHEMA_URL, SpanKind};
use glassbox_test_rig::spans::TestSpan;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::span::Event;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status};
use prost::Message as _;
use prost::encoding::bytes;

/// An export of `spans`.
pub fn protobuf(spans: &[TestSpan]) -> Vec<u8> {
    let scope = ScopeSpans { spans: spans.iter().map(message).collect(), ..Default::default() };
    let resource = ResourceSpans { scope_spans: vec![scope], schema_url: SCHEMA_URL.into(), ..Default::default() };
    nested(&[1], &resource.encode_to_vec())
}

/// `content` inside one field for each of `tags`, the outermost first.
pub fn nested(tags: &[u32], content: &[u8]) -> Vec<u8> {
    tags.iter().rfold(content.to_vec(), |inner, tag| {
        let mut outer = Vec::new();
        bytes::encode(*tag, &inner, &mut outer);
        outer
    })
}

pub fn message(span: &TestSpan) -> Span {
    let span = span.neutral();
    let event = |event: &glassbox_compiler::Event| Event {
        name: event.name.into(),
        time_unix_nano: event.time,
        attributes: attributes(&event.attributes),
        ..Default::default()
    };
    Span {
        trace_id: span.trace_id.unwrap().0.into(),
        span_id: span.span_id.unwrap().0.into(),
        parent_span_id: span.parent_id.map(|id| id.0.into()).unwrap_or_default(),
        name: span.name.into(),
        kind: 1 + i32::from(span.kind == SpanKind::Server),
        start_time_unix_nano: span.start,
        end_time_unix_nano: span.end,
        attributes: attributes(&span.attributes),
        events: span.events.iter().map(event).collect(),
        status: Some(Status { code: 2 * i32::from(span.failed), ..Default::default() }),
        ..Default::default()
    }
}

fn attributes(pairs: &[(&str, Attribute)]) -> Vec<KeyValue> {
    let pair = |&(key, value): &(&str, Attribute)| {
        let value = match value {
            Attribute::Text(text) => Some(Value::StringValue(text.into())),
            Attribute::Integer(number) => Some(Value::IntValue(number)),
            Attribute::Double(_) | Attribute::Other => None,
        };
        KeyValue { key: key.into(), value: Some(AnyValue { value }), ..Default::default() }
    };
    pairs.iter().map(pair).collect()
}
