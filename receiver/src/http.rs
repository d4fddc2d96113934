//! `POST /v1/traces`, with the answers that the OTLP specification gives meaning to.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest as _, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use axum::routing::post;
use glassbox_compiler::{Defect, Reduced, Settings};
use glassbox_service::Guard;
use tower_http::decompression::RequestDecompressionLayer;

use crate::Ingest;
use crate::batcher::Batcher;
use crate::otlp::{DecodeError, Encoding, PartialSuccess};

/// A larger body is decoded away from the threads that serve requests.
const DECODE_INLINE_BYTES: usize = 64 << 10;

const MAX_REASONS: usize = 10;

/// What one request may hold.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest body, after decompression
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_body_bytes)]
    pub max_body_bytes: usize,
    /// The most spans in a request
    #[arg(long, value_name = "N", default_value_t = Self::default().max_spans)]
    pub max_spans: usize,
    /// How long a body may take to arrive
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().request_timeout_seconds)]
    pub request_timeout_seconds: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_body_bytes: 64 << 20, max_spans: 100_000, request_timeout_seconds: 30 }
    }
}

struct Receiver {
    batcher: Batcher,
    settings: Settings,
    guard: Guard,
    limits: Limits,
}

type Rejection = (StatusCode, String);

/// The OTLP route.
pub fn router(ingest: Ingest, settings: Settings, guard: Guard, limits: Limits) -> Router {
    let receiver = Receiver { batcher: Batcher::start(ingest), settings, guard, limits };
    Router::new()
        .route("/v1/traces", post(export))
        .layer(DefaultBodyLimit::max(limits.max_body_bytes))
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .with_state(Arc::new(receiver))
}

async fn export(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let declared = content_type.and_then(Encoding::of);
    let encoding = declared.unwrap_or(Encoding::Json);
    let (status, body) = match receiver.take(declared, request).await {
        Ok(partial) => (StatusCode::OK, encoding.success(partial)),
        Err((status, message)) => (status, encoding.failure(message)),
    };
    metrics::counter!("glassbox_otlp_requests_total", "status" => status.as_str().to_owned()).increment(1);

    let mut response = (status, [(header::CONTENT_TYPE, encoding.content_type())], body).into_response();
    let headers = response.headers_mut();
    match status {
        StatusCode::SERVICE_UNAVAILABLE => headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
        StatusCode::UNAUTHORIZED => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        _ => None,
    };
    response
}

impl Receiver {
    async fn take(
        self: Arc<Self>,
        encoding: Option<Encoding>,
        request: Request,
    ) -> Result<Option<PartialSuccess>, Rejection> {
        if !self.guard.admits(request.headers()) {
            return Err((
                StatusCode::UNAUTHORIZED,
                "send the receiver's token as `Authorization: Bearer …`".to_owned(),
            ));
        }
        let unsupported = |message: &str| (StatusCode::UNSUPPORTED_MEDIA_TYPE, message.to_owned());
        let encoding = encoding.ok_or_else(|| unsupported("send application/x-protobuf or application/json"))?;
        if request.headers().get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
            return Err(unsupported("compress with gzip, or not at all"));
        }
        let body = self.read(request).await?;
        let Reduced { fragments, unplaced } = self.clone().reduce(encoding, body).await?;
        let refused = self.batcher.submit(fragments).await.map_err(|retry| unavailable(&retry))?;

        let malformed = (unplaced > 0).then(|| format!("{unplaced} spans: {}", Defect::MalformedId));
        let reasons: BTreeSet<&str> = refused.iter().map(|reason| &**reason).chain(malformed.as_deref()).collect();
        Ok((!reasons.is_empty()).then(|| PartialSuccess {
            rejected_spans: (refused.len() + unplaced).try_into().unwrap_or(i64::MAX),
            error_message: reasons.into_iter().take(MAX_REASONS).collect::<Vec<_>>().join("; "),
        }))
    }

    async fn read(&self, request: Request) -> Result<Bytes, Rejection> {
        let limit = self.limits.max_body_bytes;
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes"));
        let declared =
            request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        if declared.is_some_and(|length: usize| length > limit) {
            return Err(too_large());
        }
        let patience = Duration::from_secs(self.limits.request_timeout_seconds);
        match tokio::time::timeout(patience, Bytes::from_request(request, &())).await {
            Ok(Ok(body)) => Ok(body),
            Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(too_large()),
            Ok(Err(_)) => Err((StatusCode::BAD_REQUEST, "the body is cut short, or is not valid gzip".to_owned())),
            Err(_) => Err(unavailable(&"the body took too long to arrive")),
        }
    }

    async fn reduce(self: Arc<Self>, encoding: Encoding, body: Bytes) -> Result<Reduced, Rejection> {
        let small = body.len() <= DECODE_INLINE_BYTES;
        let work = move || encoding.reduce(&body, self.limits.max_spans, &self.settings);
        let reduced =
            if small { work() } else { tokio::task::spawn_blocking(work).await.map_err(|it| unavailable(&it))? };
        reduced.map_err(|error| match error {
            DecodeError::TooManySpans(_) => (StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
            DecodeError::Malformed(_) => (StatusCode::BAD_REQUEST, error.to_string()),
        })
    }
}

fn unavailable(cause: &impl ToString) -> Rejection {
    (StatusCode::SERVICE_UNAVAILABLE, cause.to_string())
}
