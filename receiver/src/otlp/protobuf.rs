//! The protobuf encoding. Text is declared as bytes, so that it is not copied and may be broken.

use bytes::Bytes;
use glassbox_compiler::{self as compiler, Attribute, SpanKind};
use prost::Message;

use super::{DecodeError, identified};

const STATUS_ERROR: i32 = 2;
const KIND_INTERNAL: i32 = 1;
const KIND_SERVER: i32 = 2;

#[derive(Clone, PartialEq, Message)]
pub(super) struct Export {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<Resource>,
}

#[derive(Clone, PartialEq, Message)]
struct Resource {
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<Scope>,
    #[prost(bytes = "bytes", tag = "3")]
    schema_url: Bytes,
}

#[derive(Clone, PartialEq, Message)]
struct Scope {
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
    #[prost(bytes = "bytes", tag = "3")]
    schema_url: Bytes,
}

#[derive(Clone, PartialEq, Message)]
struct Span {
    #[prost(bytes = "bytes", tag = "1")]
    trace_id: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    id: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    parent_id: Bytes,
    #[prost(bytes = "bytes", tag = "5")]
    name: Bytes,
    #[prost(int32, tag = "6")]
    kind: i32,
    #[prost(fixed64, tag = "7")]
    start: u64,
    #[prost(fixed64, tag = "8")]
    end: u64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(uint32, tag = "10")]
    dropped_attributes: u32,
    #[prost(message, repeated, tag = "11")]
    events: Vec<Event>,
    #[prost(uint32, tag = "12")]
    dropped_events: u32,
    #[prost(message, optional, tag = "15")]
    status: Option<Status>,
}

#[derive(Clone, PartialEq, Message)]
struct Event {
    #[prost(fixed64, tag = "1")]
    time: u64,
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
    #[prost(message, repeated, tag = "3")]
    attributes: Vec<KeyValue>,
    #[prost(uint32, tag = "4")]
    dropped_attributes: u32,
}

#[derive(Clone, PartialEq, Message)]
struct Status {
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Clone, PartialEq, Message)]
struct KeyValue {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(message, optional, tag = "2")]
    value: Option<AnyValue>,
}

#[derive(Clone, PartialEq, Message)]
struct AnyValue {
    #[prost(bytes = "bytes", optional, tag = "1")]
    text: Option<Bytes>,
    #[prost(int64, optional, tag = "3")]
    integer: Option<i64>,
    #[prost(double, optional, tag = "4")]
    double: Option<f64>,
}

impl Export {
    pub fn parse(body: Bytes) -> Result<Self, DecodeError> {
        Self::decode(body).map_err(|error| DecodeError::Malformed(error.to_string()))
    }

    pub fn spans(&self) -> impl Iterator<Item = compiler::Span<'_>> {
        self.resources.iter().flat_map(|resource| {
            resource.scopes.iter().flat_map(|scope| {
                let schema_url = if scope.schema_url.is_empty() { &resource.schema_url } else { &scope.schema_url };
                scope.spans.iter().map(|span| span.neutral(text(schema_url)))
            })
        })
    }
}

impl Span {
    fn neutral<'a>(&'a self, schema_url: &'a str) -> compiler::Span<'a> {
        let event = |it: &'a Event| compiler::Event {
            id: None,
            name: text(&it.name),
            time: it.time,
            attributes: attributes(&it.attributes),
        };
        compiler::Span {
            name: text(&self.name),
            kind: match self.kind {
                ..=KIND_INTERNAL => SpanKind::Internal,
                KIND_SERVER => SpanKind::Server,
                _ => SpanKind::Remote,
            },
            schema_url,
            start: self.start,
            end: self.end,
            failed: self.status.as_ref().is_some_and(|status| status.code == STATUS_ERROR),
            attributes: attributes(&self.attributes),
            events: self.events.iter().map(event).collect(),
            dropped_attributes: self.dropped_attributes > 0 || self.events.iter().any(|it| it.dropped_attributes > 0),
            dropped_events: self.dropped_events > 0,
            ..identified(&self.trace_id, &self.id, &self.parent_id)
        }
    }
}

fn attributes(pairs: &[KeyValue]) -> Vec<(&str, Attribute<'_>)> {
    fn value(value: Option<&AnyValue>) -> Attribute<'_> {
        match value {
            Some(AnyValue { text: Some(text), .. }) => str::from_utf8(text).map_or(Attribute::Other, Attribute::Text),
            Some(AnyValue { integer: Some(integer), .. }) => Attribute::Integer(*integer),
            Some(AnyValue { double: Some(double), .. }) => Attribute::Double(*double),
            _ => Attribute::Other,
        }
    }
    pairs.iter().map(|pair| (text(&pair.key), value(pair.value.as_ref()))).collect()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or("\u{fffd}")
}
