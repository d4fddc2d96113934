//! `POST /v1/traces`, with the answers that the OTLP specification gives meaning to.

use std::future::ready;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::map_request;
use axum::response::{IntoResponse as _, Response};
use axum::routing::post;
use http_body_util::Limited;
use tower_http::decompression::RequestDecompressionLayer;

use crate::otlp::Encoding;
use crate::server::{Receiver, Rejection, Verdict, count};
use crate::{Limits, body};

pub(crate) fn routes(limits: Limits) -> Router<Arc<Receiver>> {
    let misdirected = |status| {
        async move |headers: HeaderMap| {
            respond(encoding(&headers), Err(Rejection::new(status, "only traces are taken, at POST /v1/traces")))
        }
    };
    let before_decompression =
        move |request: Request| ready(request.map(|body| Body::new(Limited::new(body, limits.max_body_bytes))));
    Router::new()
        .route("/v1/traces", post(export).fallback(misdirected(StatusCode::METHOD_NOT_ALLOWED)))
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .layer(map_request(before_decompression))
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
    let mut admitted = receiver.admit(request.headers())?;
    let unsupported = |message: &str| Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message);
    let encoding = encoding.ok_or_else(|| unsupported("send application/x-protobuf or application/json"))?;
    if request.headers().get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
        return Err(unsupported("compress with gzip, or not at all"));
    }
    let ((head, content), limit) = (request.into_parts(), receiver.limits.max_body_bytes);
    let body = receiver.in_time(body::read(&head.headers, content, limit, &mut admitted.hold)).await?;
    receiver.take(admitted, encoding, body).await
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
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"))
        }
        StatusCode::UNAUTHORIZED => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        _ => None,
    };
    response
}
