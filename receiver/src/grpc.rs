//! OTLP over gRPC. Tonic does the framing, and the message goes to the same decoder as over HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use axum::routing::post;
use bytes::{Buf as _, BufMut as _, Bytes};
use tonic::codec::{
    CompressionEncoding, DecodeBuf, Decoder, EncodeBody, EncodeBuf, Encoder, SingleMessageCompressionOverride,
};
use tonic::metadata::GRPC_CONTENT_TYPE;
use tonic::{Code, Status, Streaming};

use crate::body;
use crate::otlp::Encoding;
use crate::server::{Receiver, Rejection, Verdict, count};

const FRAMING_BYTES: usize = 5;

pub(crate) fn routes() -> Router<Arc<Receiver>> {
    Router::new().route("/opentelemetry.proto.collector.trace.v1.TraceService/Export", post(export))
}

async fn export(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let verdict = take(&receiver, request).await;
    count(&verdict);
    let mut response = match verdict {
        Ok(partial) => {
            let message = futures::stream::iter([Ok(Encoding::Protobuf.success(partial))]);
            let body =
                EncodeBody::new_server(Unparsed, message, None, SingleMessageCompressionOverride::default(), None);
            ([(header::CONTENT_TYPE, GRPC_CONTENT_TYPE)], Body::new(body)).into_response()
        }
        Err(Rejection(status, message)) => Status::new(code(status), message).into_http(),
    };
    response.headers_mut().insert("grpc-accept-encoding", HeaderValue::from_static("gzip,identity"));
    response
}

async fn take(receiver: &Arc<Receiver>, request: Request) -> Verdict {
    let mut admitted = receiver.admit(request.headers())?;
    let compression = match request.headers().get("grpc-encoding").map(HeaderValue::as_bytes) {
        None | Some(b"identity") => None,
        Some(b"gzip") => Some(CompressionEncoding::Gzip),
        Some(_) => return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "compress with gzip, or not at all")),
    };
    let ((head, content), limit) = (request.into_parts(), receiver.limits.max_body_bytes);
    let framed = body::read(&head.headers, content, limit.saturating_add(FRAMING_BYTES), &mut admitted.hold);
    let message = unframe(receiver.in_time(framed).await?, compression, limit).await?;
    admitted.hold.cover(message.len())?;
    receiver.take(admitted, Encoding::Protobuf, message).await
}

/// It never waits, so each thread has at most one decompressed message that is not yet charged for.
async fn unframe(framed: Bytes, compression: Option<CompressionEncoding>, limit: usize) -> Result<Bytes, Rejection> {
    let mut messages = Streaming::new_request(Unparsed, Body::from(framed), compression, Some(limit));
    match messages.message().await {
        Ok(Some(message)) if matches!(messages.message().await, Ok(None)) => Ok(message),
        Err(status) if matches!(status.code(), Code::OutOfRange | Code::ResourceExhausted) => {
            Err(body::too_large(limit))
        }
        _ => Err(Rejection::new(StatusCode::BAD_REQUEST, "the body is not one whole gRPC message")),
    }
}

/// Of these codes exporters retry only `UNAVAILABLE`, just as they retry only 429 and 503.
fn code(status: StatusCode) -> Code {
    match status {
        StatusCode::UNAUTHORIZED => Code::Unauthenticated,
        StatusCode::PAYLOAD_TOO_LARGE => Code::ResourceExhausted,
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Code::Unimplemented,
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Code::Unavailable,
        _ => Code::InvalidArgument,
    }
}

/// Messages as their bytes.
struct Unparsed;

impl Decoder for Unparsed {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(source.copy_to_bytes(source.remaining())))
    }
}

impl Encoder for Unparsed {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, target: &mut EncodeBuf<'_>) -> Result<(), Status> {
        target.put_slice(&message);
        Ok(())
    }
}
