//! Spans as any exporter gives them. They may hold raw values, so they are never stored or logged.

use glassbox_dbom::{SpanId, TraceId};

/// One span.
#[derive(Clone, Default)]
pub struct Span<'a> {
    /// Its trace, unless the id was malformed.
    pub trace_id: Option<TraceId>,
    /// Its id, unless that or its parent's was malformed.
    pub span_id: Option<SpanId>,
    /// Its parent, if it has one.
    pub parent_id: Option<SpanId>,
    /// Its name.
    pub name: &'a str,
    /// Its kind.
    pub kind: SpanKind,
    /// The schema URL of its scope, or else of its resource.
    pub schema_url: &'a str,
    /// Its start, in nanoseconds since the epoch.
    pub start: u64,
    /// Its end, likewise.
    pub end: u64,
    /// Whether its status is `ERROR`.
    pub failed: bool,
    /// Its attributes.
    pub attributes: Vec<(&'a str, Attribute<'a>)>,
    /// Its events.
    pub events: Vec<Event<'a>>,
    /// Whether the SDK dropped attributes, of the span or of its events.
    pub dropped_attributes: bool,
    /// Whether the SDK dropped events.
    pub dropped_events: bool,
    /// The number of its last event, if it was made from runtime events. Only such a span can be unfinished.
    pub sequence: Option<u64>,
}

/// Whether a span crosses a process boundary.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SpanKind {
    /// It does not, or does not say.
    #[default]
    Internal,
    /// It answers a request.
    Server,
    /// It is a client, producer or consumer span.
    Remote,
}

/// Something that happened during a span.
#[derive(Clone)]
pub struct Event<'a> {
    /// Its id, if its source gives events one.
    pub id: Option<SpanId>,
    /// Its name.
    pub name: &'a str,
    /// Its time, in nanoseconds since the epoch.
    pub time: u64,
    /// Its attributes.
    pub attributes: Vec<(&'a str, Attribute<'a>)>,
}

/// An attribute's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Attribute<'a> {
    /// Text.
    Text(&'a str),
    /// An integer.
    Integer(i64),
    /// A double.
    Double(f64),
    /// Anything that no convention needs: a boolean, array, map, bytes, or broken text.
    Other,
}
