//! OTLP on the wire, in protobuf and JSON.
//!
//! Both decoders declare only the members that the compiler reads. All else is skipped unread, so
//! an oddity there cannot cost anyone a receipt.

mod census;
mod json;
mod protobuf;

use glassbox_compiler::{Config, Reduced, Settings, Span, reduce};
use glassbox_dbom::{SpanId, TraceId};
use prost::Message as _;
use serde_json::json;

use self::census::Census;

/// The most resources, scopes, spans, events and attributes that a receiver decodes at one time.
pub(crate) const MAX_PARTS: u32 = 1_000_000;

/// One of OTLP's two encodings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// `application/x-protobuf`.
    Protobuf,
    /// `application/json`.
    Json,
}

/// Why a whole request is refused. No variant repeats any of it.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// It is not an export.
    #[error("the body is not an OTLP trace export: {0}")]
    Malformed(String),
    /// It is over a limit.
    #[error("the export holds more than {0} {1}; send smaller batches")]
    TooMany(usize, &'static str),
}

/// The part of a request that was refused for good.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct PartialSuccess {
    /// How many spans.
    #[prost(int64, tag = "1")]
    pub rejected_spans: i64,
    /// Why.
    #[prost(string, tag = "2")]
    pub error_message: String,
}

#[derive(Clone, PartialEq, prost::Message)]
struct ExportResponse {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<PartialSuccess>,
}

/// `google.rpc.Status`, whose code OTLP does not use.
#[derive(Clone, PartialEq, prost::Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

impl Encoding {
    /// The encoding that a `Content-Type` names.
    pub fn of(content_type: &str) -> Option<Self> {
        let essence = content_type.split(';').next().unwrap_or_default().trim();
        [Self::Protobuf, Self::Json].into_iter().find(|encoding| encoding.content_type().eq_ignore_ascii_case(essence))
    }

    pub(crate) fn content_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    /// Decodes an export and keeps its raw-free facts.
    pub fn reduce(
        self,
        body: &bytes::Bytes,
        max_spans: usize,
        settings: &Settings,
        config: &Config,
    ) -> Result<Reduced, DecodeError> {
        let Census { spans, parts } = match self {
            Self::Protobuf => Census::of_protobuf(body)
                .ok_or_else(|| DecodeError::Malformed("the protobuf is malformed or cut short".to_owned()))?,
            Self::Json => Census::of_json(body),
        };
        match self {
            _ if spans > max_spans => Err(DecodeError::TooMany(max_spans, "spans")),
            _ if parts > MAX_PARTS as usize => {
                Err(DecodeError::TooMany(MAX_PARTS as usize, "spans, events and attributes"))
            }
            Self::Protobuf => Ok(reduce(protobuf::Export::parse(body.clone())?.spans(), settings, config)),
            Self::Json => Ok(reduce(json::Export::parse(body)?.spans(), settings, config)),
        }
    }

    pub(crate) fn success(self, partial_success: Option<PartialSuccess>) -> Vec<u8> {
        match (self, partial_success) {
            (Self::Protobuf, partial_success) => ExportResponse { partial_success }.encode_to_vec(),
            (Self::Json, None) => b"{}".into(),
            (Self::Json, Some(PartialSuccess { rejected_spans, error_message })) => {
                let partial = json!({"rejectedSpans": rejected_spans.to_string(), "errorMessage": error_message});
                json!({"partialSuccess": partial}).to_string().into()
            }
        }
    }

    pub(crate) fn failure(self, message: String) -> Vec<u8> {
        match self {
            Self::Protobuf => Status { message }.encode_to_vec(),
            Self::Json => json!({"message": message}).to_string().into(),
        }
    }
}

/// A span with these ids and nothing else. An empty or zero parent means none.
fn identified<'a>(trace: &[u8], span: &[u8], parent: &[u8]) -> Span<'a> {
    fn id<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
        bytes.try_into().ok().filter(|id| *id != [0; N])
    }
    let parent_is_sound = matches!(parent.len(), 0 | 8);
    Span {
        trace_id: id(trace).map(TraceId),
        span_id: id(span).filter(|_| parent_is_sound).map(SpanId),
        parent_id: id(parent).map(SpanId),
        ..Span::default()
    }
}
