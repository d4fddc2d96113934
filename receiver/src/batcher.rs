//! Group commit. A request waits for company only while other batches are busy, and then only a moment.

use std::sync::Arc;
use std::time::Duration;

use glassbox_compiler::Fragment;
use glassbox_dbom::{SpanId, TraceId};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::Ingest;

const QUEUE: usize = 1024;
const CONCURRENT_BATCHES: usize = 4;
const FRAGMENTS_PER_BATCH: usize = 512;

/// A batch's round trips cost as much as several runs do, so one with fewer fragments than this lingers.
const WORTHWHILE: usize = 24;
const LINGER: Duration = Duration::from_millis(4);

/// The spans of one request that were refused for good, each with its reason. The rest are safe.
pub(crate) type Refused = Vec<Arc<str>>;

/// Why a request must be sent again.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Retry(pub Arc<str>);

struct Request {
    fragments: Vec<Fragment>,
    reply: oneshot::Sender<Result<Refused, Retry>>,
}

#[derive(Clone)]
pub(crate) struct Batcher(mpsc::Sender<Request>);

impl Batcher {
    /// Batches run in tasks of their own, so a sender that hangs up cancels nothing.
    pub fn start(ingest: Ingest, max_trace_spans: usize) -> Self {
        let (sender, mut queue) = mpsc::channel::<Request>(QUEUE);
        let slots = Arc::new(Semaphore::new(CONCURRENT_BATCHES));
        tokio::spawn(async move {
            while let Ok(slot) = slots.clone().acquire_owned().await
                && let Some(first) = queue.recv().await
            {
                let others_are_busy = slots.available_permits() + 1 < CONCURRENT_BATCHES;
                let batch = gather(first, &mut queue, others_are_busy.then(|| Instant::now() + LINGER)).await;
                let ingest = ingest.clone();
                tokio::spawn(async move {
                    answer(&ingest, batch, max_trace_spans).await;
                    drop(slot);
                });
            }
        });
        Self(sender)
    }

    pub async fn submit(&self, fragments: Vec<Fragment>) -> Result<Refused, Retry> {
        if fragments.is_empty() {
            return Ok(Refused::new());
        }
        let (reply, answer) = oneshot::channel();
        self.0.try_send(Request { fragments, reply }).map_err(|_| Retry("the receiver is overloaded".into()))?;
        answer.await.unwrap_or_else(|_| Err(Retry("the receiver failed".into())))
    }
}

/// `first` and the requests behind it. A small batch waits for more, if it has a `deadline`.
async fn gather(first: Request, queue: &mut mpsc::Receiver<Request>, deadline: Option<Instant>) -> Vec<Request> {
    let (mut size, mut batch) = (first.fragments.len(), vec![first]);
    while size < FRAGMENTS_PER_BATCH {
        let next = match deadline.filter(|_| size < WORTHWHILE) {
            Some(deadline) => timeout_at(deadline, queue.recv()).await.ok().flatten(),
            None => queue.try_recv().ok(),
        };
        let Some(next) = next else { break };
        size += next.fragments.len();
        batch.push(next);
    }
    batch
}

async fn answer(ingest: &Ingest, batch: Vec<Request>, max_trace_spans: usize) {
    let (mut fragments, mut waiting) = (Vec::new(), Vec::new());
    for request in batch {
        let spans = request.fragments.iter().flat_map(|part| part.span_ids().map(|span| (part.trace_id, span)));
        waiting.push((spans.collect::<Vec<(TraceId, SpanId)>>(), request.reply));
        fragments.extend(request.fragments);
    }
    let report = ingest.accept(fragments, max_trace_spans).await.map_err(|error| {
        tracing::warn!("{error}");
        Retry(error.to_string().into())
    });
    for (spans, reply) in waiting {
        let verdict = report.as_ref().map_err(Retry::clone).and_then(|report| {
            match spans.iter().find_map(|span| report.unsealed.get(span)) {
                Some(cause) => Err(Retry(cause.clone())),
                None => Ok(spans.iter().filter_map(|span| report.refused.get(span).cloned()).collect()),
            }
        });
        let _sender_hung_up = reply.send(verdict);
    }
}
