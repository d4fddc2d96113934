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

use crate::otlp::Encoding;
use crate::server::{Receiver, Rejection, Verdict, count};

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
    receiver.admit(request.headers())?;
    let compression = match request.headers().get("grpc-encoding").map(HeaderValue::as_bytes) {
        None | Some(b"identity") => None,
        Some(b"gzip") => Some(CompressionEncoding::Gzip),
        Some(_) => return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "compress with gzip, or not at all")),
    };
    receiver.take(Encoding::Protobuf, read(receiver, request.into_body(), compression)).await
}

async fn read(receiver: &Receiver, body: Body, compression: Option<CompressionEncoding>) -> Result<Bytes, Rejection> {
    let mut messages = Streaming::new_request(Unparsed, body, compression, Some(receiver.limits.max_body_bytes));
    match messages.message().await {
        Ok(Some(message)) if matches!(messages.message().await, Ok(None)) => Ok(message),
        Err(status) if matches!(status.code(), Code::OutOfRange | Code::ResourceExhausted) => Err(receiver.too_large()),
        _ => Err(Rejection::new(StatusCode::BAD_REQUEST, "the body is not one whole gRPC message")),
    }
}

/// Of these codes exporters retry only `UNAVAILABLE`, just as they retry only 503.
fn code(status: StatusCode) -> Code {
    match status {
        StatusCode::UNAUTHORIZED => Code::Unauthenticated,
        StatusCode::PAYLOAD_TOO_LARGE => Code::ResourceExhausted,
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Code::Unimplemented,
        StatusCode::SERVICE_UNAVAILABLE => Code::Unavailable,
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
