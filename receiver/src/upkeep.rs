//! Finishing what a request left undone, without its sender.

use std::collections::BTreeSet;
use std::time::Duration;

use glassbox_publisher::Publisher;
use glassbox_service::{Notary, repeat};
use glassbox_state::{Due, Duty};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::ingest::announce;
use crate::{Error, Ingest};

const BATCH: usize = 512;

/// A fragment this old is taken to have lost its request. Being wrong costs only a second look.
const STRANDED: Duration = Duration::from_secs(5);

/// What one drain did.
#[derive(Debug, Default, Serialize)]
pub struct Drained {
    /// Receipts that are now sealed.
    pub published: usize,
    /// Receipts, and staged parts of traces, that were tried and remain.
    pub failed: usize,
    /// Receipts that are still owed, those under another worker's lease included.
    pub remaining: u64,
    /// Why some failed.
    pub errors: BTreeSet<String>,
}

/// Compiles, publishes and expires in the background, until `stop`.
pub async fn upkeep(ingest: &Ingest, staging_time: Duration, stop: &CancellationToken) {
    let store = ingest.publisher.store();
    let compile = || async {
        let stranded = store.uncompiled(STRANDED, BATCH).await?;
        Ok::<_, Error>(!stranded.is_empty() && ingest.finish(&stranded).await?.unsealed.is_empty())
    };
    let expire = || async {
        let quiet = store.quiet_traces(staging_time, None, BATCH).await?;
        if !quiet.is_empty() {
            store.expire(&quiet).await?.iter().for_each(announce);
        }
        Ok::<_, Error>(!quiet.is_empty())
    };
    tokio::join!(
        repeat("compiler", stop, compile),
        repeat("expiry", stop, expire),
        ingest.publisher.run(&[Duty::Receipt], stop),
    );
}

/// Finishes up to `limit` pieces of stranded work now, whatever their back-off. Live leases are respected.
/// Runs that were staged while the catalog was down need the `notary` to sign them.
pub async fn drain(publisher: &Publisher, notary: Option<Notary>, limit: usize) -> Result<Drained, Error> {
    let (store, mut drained) = (publisher.store(), Drained::default());
    let mut left = limit;
    // A failure goes to the back of the queue, so stopping at the first avoids trying it twice.
    while left > 0 && drained.failed == 0 {
        let outcomes = publisher.work(Duty::Receipt, Due::Eventually, left).await?;
        if outcomes.is_empty() {
            break;
        }
        left -= outcomes.len();
        for outcome in outcomes.into_values() {
            match outcome {
                Ok(()) => drained.published += 1,
                Err(cause) => drained.fail(1, cause),
            }
        }
    }

    let ingest = notary.map(|notary| Ingest::new(publisher.clone(), notary));
    while let staged = store.uncompiled(Duration::ZERO, left.min(BATCH)).await?
        && !staged.is_empty()
    {
        left -= staged.len();
        let Some(ingest) = &ingest else {
            drained.fail(staged.len(), "staged runs need GLASSBOX_RECEIPT_SIGNING_KEY to be signed".to_owned());
            break;
        };
        match ingest.finish(&staged).await {
            Ok(report) => {
                drained.published += report.sealed;
                let traces: BTreeSet<_> =
                    report.unsealed.into_iter().map(|((trace, _), cause)| (trace, cause)).collect();
                for (_, cause) in traces {
                    drained.fail(1, cause.to_string());
                }
            }
            Err(error) => {
                drained.fail(staged.len(), error.to_string());
                break;
            }
        }
    }
    drained.remaining = store.backlog().await?.iter().filter(|it| it.duty == Duty::Receipt).map(|it| it.open).sum();
    Ok(drained)
}

impl Drained {
    fn fail(&mut self, count: usize, cause: String) {
        self.failed += count;
        self.errors.insert(cause);
    }
}
