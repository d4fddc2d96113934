//! What the two transports share: the token, the limits, and the way from a body to a verdict.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use glassbox_compiler::{Config, Defect, Reduced, Settings};
use glassbox_service::{Guard, serve};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::batcher::Batcher;
use crate::otlp::{DecodeError, Encoding, MAX_PARTS, PartialSuccess};
use crate::{Ingest, Limits, grpc, http};

/// A larger body is decoded away from the threads that serve requests.
const DECODE_INLINE_BYTES: usize = 64 << 10;

const MAX_REASONS: usize = 10;

/// The bound ports. Each serves both transports.
#[derive(Debug)]
pub struct Listeners {
    pub(crate) http: TcpListener,
    pub(crate) grpc: Option<TcpListener>,
}

impl Listeners {
    /// Serves until `stop`.
    pub async fn serve(self, router: Router, stop: &CancellationToken) -> anyhow::Result<()> {
        let servers = [self.http].into_iter().chain(self.grpc).map(|listener| serve(listener, router.clone(), stop));
        futures::future::try_join_all(servers).await.map(drop)
    }
}

/// The OTLP routes, for HTTP and for gRPC.
pub fn router(ingest: Ingest, settings: Settings, config: Config, guard: Guard, limits: Limits) -> Router {
    let batcher = Batcher::start(ingest, limits.max_trace_spans);
    let decoding = Arc::new(Semaphore::new(MAX_PARTS as usize));
    let receiver = Receiver { batcher, decoding, settings, config, guard, limits };
    http::routes(limits).merge(grpc::routes()).with_state(Arc::new(receiver))
}

pub(crate) struct Receiver {
    batcher: Batcher,
    /// A permit for each part that the large bodies now being decoded could hold.
    decoding: Arc<Semaphore>,
    settings: Settings,
    config: Config,
    guard: Guard,
    pub limits: Limits,
}

/// Why a whole request is not taken, in HTTP's terms. The message repeats none of the request.
pub(crate) struct Rejection(pub StatusCode, pub String);

/// What came of a request: the part of it that was refused for good, if any.
pub(crate) type Verdict = Result<Option<PartialSuccess>, Rejection>;

impl Rejection {
    pub fn new(status: StatusCode, message: &(impl ToString + ?Sized)) -> Self {
        Self(status, message.to_string())
    }

    fn unavailable(cause: &(impl ToString + ?Sized)) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

impl Receiver {
    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let refusal =
            || Rejection::new(StatusCode::UNAUTHORIZED, "send the receiver's token as `Authorization: Bearer TOKEN`");
        self.guard.admits(headers).then_some(()).ok_or_else(refusal)
    }

    pub fn too_large(&self) -> Rejection {
        Rejection(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {} bytes", self.limits.max_body_bytes),
        )
    }

    /// Waits for a body, and takes it as far as it goes.
    pub async fn take(
        self: &Arc<Self>,
        encoding: Encoding,
        body: impl Future<Output = Result<Bytes, Rejection>>,
    ) -> Verdict {
        let body = tokio::time::timeout(Duration::from_secs(self.limits.request_timeout_seconds), body).await;
        let body = body.map_err(|_| Rejection::unavailable("the body took too long to arrive"))??;
        let Reduced { fragments, unplaced } = self.clone().reduce(encoding, body).await?;
        let refused = self.batcher.submit(fragments).await.map_err(|retry| Rejection::unavailable(&retry))?;

        let malformed = (unplaced > 0).then(|| format!("{unplaced} spans: {}", Defect::MalformedId));
        let reasons: BTreeSet<&str> = refused.iter().map(|reason| &**reason).chain(malformed.as_deref()).collect();
        Ok((!reasons.is_empty()).then(|| PartialSuccess {
            rejected_spans: (refused.len() + unplaced).try_into().unwrap_or(i64::MAX),
            error_message: reasons.into_iter().take(MAX_REASONS).collect::<Vec<_>>().join("; "),
        }))
    }

    async fn reduce(self: Arc<Self>, encoding: Encoding, body: Bytes) -> Result<Reduced, Rejection> {
        let (size, decoding) = (body.len(), self.decoding.clone());
        let work = move || encoding.reduce(&body, self.limits.max_spans, &self.settings, &self.config);
        let reduced = if size <= DECODE_INLINE_BYTES {
            Ok(work())
        } else {
            let parts = u32::try_from(size / 2).unwrap_or(MAX_PARTS).min(MAX_PARTS);
            let room = decoding.acquire_many_owned(parts).await;
            // The permits go with the work, which a sender that hangs up does not stop.
            tokio::task::spawn_blocking(move || (work(), room).0).await
        };
        reduced.map_err(|error| Rejection::unavailable(&error))?.map_err(|error| match error {
            DecodeError::TooMany(..) => Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, &error),
            DecodeError::Malformed(_) => Rejection::new(StatusCode::BAD_REQUEST, &error),
        })
    }
}

/// Counts a request of either transport, by the HTTP status of its verdict.
pub(crate) fn count(verdict: &Verdict) {
    let status = verdict.as_ref().map_or_else(|Rejection(status, _)| *status, |_| StatusCode::OK);
    metrics::counter!("glassbox_otlp_requests_total", "status" => status.as_str().to_owned()).increment(1);
}
