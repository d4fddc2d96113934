//! What the two transports share: the keys, the limits, and the way from a body to a verdict.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use glassbox_compiler::{Config, Defect, Reduced, Settings};
use glassbox_service::{Listener, serve};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::batcher::Batcher;
use crate::otlp::{DecodeError, Encoding, MAX_PARTS, PartialSuccess};
use crate::room::{Hold, Room};
use crate::senders::Caller;
use crate::{Ingest, Limits, Senders, grpc, http};

/// A larger body is decoded away from the threads that serve requests.
const DECODE_INLINE_BYTES: usize = 64 << 10;

/// What the facts of a span are taken to cost, however few bytes it came in.
const SPAN_BYTES: usize = 1 << 10;

const MAX_REASONS: usize = 10;

/// The bound ports. Each serves both transports.
#[derive(Debug)]
pub struct Listeners {
    pub(crate) http: Listener,
    pub(crate) grpc: Option<Listener>,
}

impl Listeners {
    /// Serves until `stop`.
    pub async fn serve(self, router: Router, stop: &CancellationToken) -> anyhow::Result<()> {
        let servers = [self.http].into_iter().chain(self.grpc).map(|listener| serve(listener, router.clone(), stop));
        futures::future::try_join_all(servers).await.map(drop)
    }
}

/// The OTLP routes, for HTTP and for gRPC.
pub fn router(
    ingest: Ingest,
    settings: Settings,
    config: Config,
    senders: impl Into<Senders>,
    limits: Limits,
) -> Router {
    let batcher = Batcher::start(ingest, limits.max_trace_spans);
    let decoding = Arc::new(Semaphore::new(MAX_PARTS as usize));
    let (senders, room, seats) = (senders.into(), Room::new(&limits), Semaphore::new(limits.max_requests.get().into()));
    let receiver = Receiver { batcher, decoding, settings, config, senders, room, seats, limits };
    http::routes(limits).merge(grpc::routes()).with_state(Arc::new(receiver))
}

pub(crate) struct Receiver {
    batcher: Batcher,
    /// A permit for each part that the large bodies now being decoded could hold.
    decoding: Arc<Semaphore>,
    settings: Settings,
    config: Config,
    senders: Senders,
    room: Arc<Room>,
    /// A request takes a seat only once its body is in, so slow senders have none.
    seats: Semaphore,
    pub limits: Limits,
}

/// A request that has been let in.
pub(crate) struct Admitted {
    caller: Caller,
    pub hold: Hold,
}

/// Why a whole request is not taken, in HTTP's terms. The message repeats none of the request.
pub(crate) struct Rejection(pub StatusCode, pub String);

/// What came of a request: the part of it that was refused for good, if any.
pub(crate) type Verdict = Result<Option<PartialSuccess>, Rejection>;

impl Rejection {
    pub fn new(status: StatusCode, message: &(impl ToString + ?Sized)) -> Self {
        Self(status, message.to_string())
    }

    pub fn unavailable(cause: &(impl ToString + ?Sized)) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

impl Receiver {
    pub fn admit(&self, headers: &HeaderMap) -> Result<Admitted, Rejection> {
        let caller = self.senders.identify(headers)?;
        Ok(Admitted { hold: self.room.enter(caller.name())?, caller })
    }

    /// Waits for a body, but not for ever.
    pub async fn in_time(&self, body: impl Future<Output = Result<Bytes, Rejection>>) -> Result<Bytes, Rejection> {
        let body = tokio::time::timeout(Duration::from_secs(self.limits.request_timeout_seconds), body).await;
        body.map_err(|_| Rejection::unavailable("the body took too long to arrive"))?
    }

    /// Takes a body as far as it goes. That is a task of its own, so a sender that hangs up is still charged.
    pub async fn take(self: &Arc<Self>, admitted: Admitted, encoding: Encoding, body: Bytes) -> Verdict {
        tokio::spawn(self.clone().work(admitted, encoding, body))
            .await
            .map_err(|error| Rejection::unavailable(&error))?
    }

    async fn work(
        self: Arc<Self>,
        Admitted { caller, mut hold }: Admitted,
        encoding: Encoding,
        body: Bytes,
    ) -> Verdict {
        let _seat = self.seats.try_acquire().map_err(|_| Rejection::unavailable("the receiver is overloaded"))?;
        let Reduced { fragments, unplaced } = self.clone().reduce(encoding, body).await?;
        hold.cover(fragments.iter().map(|fragment| fragment.span_ids().len() * SPAN_BYTES).sum())?;
        let fragments = fragments.into_iter().map(|fragment| caller.confine(fragment)).collect();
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
