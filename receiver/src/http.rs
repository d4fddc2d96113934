//! `POST /v1/traces`, with the answers that the OTLP specification gives meaning to.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest as _, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use axum::routing::post;
use tower_http::decompression::RequestDecompressionLayer;

use crate::Limits;
use crate::otlp::Encoding;
use crate::server::{Receiver, Rejection, Verdict, count};

pub(crate) fn routes(limits: Limits) -> Router<Arc<Receiver>> {
    let misdirected = |status| {
        async move |headers: HeaderMap| {
            respond(encoding(&headers), Err(Rejection::new(status, "only traces are taken, at POST /v1/traces")))
        }
    };
    Router::new()
        .route("/v1/traces", post(export).fallback(misdirected(StatusCode::METHOD_NOT_ALLOWED)))
        .layer(DefaultBodyLimit::max(limits.max_body_bytes))
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .fallback(misdirected(StatusCode::NOT_FOUND))
}

async fn export(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let encoding = encoding(request.headers());
    let verdict = take(&receiver, encoding, request).await;
    count(&verdict);
    respond(encoding, verdict)
}

fn encoding(headers: &HeaderMap) -> Option<Encoding> {
    Encoding::of(headers.get(header::CONTENT_TYPE)?.to_str().ok()?)
}

async fn take(receiver: &Arc<Receiver>, encoding: Option<Encoding>, request: Request) -> Verdict {
    receiver.admit(request.headers())?;
    let unsupported = |message: &str| Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message);
    let encoding = encoding.ok_or_else(|| unsupported("send application/x-protobuf or application/json"))?;
    if request.headers().get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
        return Err(unsupported("compress with gzip, or not at all"));
    }
    receiver.take(encoding, read(receiver, request)).await
}

async fn read(receiver: &Receiver, request: Request) -> Result<Bytes, Rejection> {
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    if declared.is_some_and(|length: usize| length > receiver.limits.max_body_bytes) {
        return Err(receiver.too_large());
    }
    Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => receiver.too_large(),
        _ => Rejection::new(StatusCode::BAD_REQUEST, "the body is cut short, or is not valid gzip"),
    })
}

fn respond(encoding: Option<Encoding>, verdict: Verdict) -> Response {
    let encoding = encoding.unwrap_or(Encoding::Json);
    let (status, body) = match verdict {
        Ok(partial) => (StatusCode::OK, encoding.success(partial)),
        Err(Rejection(status, message)) => (status, encoding.failure(message)),
    };
    let mut response = (status, [(header::CONTENT_TYPE, encoding.content_type())], body).into_response();
    let headers = response.headers_mut();
    match status {
        StatusCode::SERVICE_UNAVAILABLE => headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
        StatusCode::UNAUTHORIZED => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        _ => None,
    };
    response
}
