//! Works the outboxes: write, read back, seal.
//!
//! An obligation is sealed only when a direct read shows what it should. Work that is already done
//! costs a read and no write, and one subject that DataHub refuses holds up no other.

mod converge;
mod documents;
mod repair;
mod routing;
mod writeback;

use std::collections::HashMap;
use std::time::Duration;

use glassbox_datahub::Client;
use glassbox_dbom::Digest;
use glassbox_state::{Due, Duty, Error, Lease, Store};
pub use routing::Webhook;
use tokio_util::sync::CancellationToken;

/// How many obligations are leased at a time: few enough to finish well within the lease.
const BATCH: usize = 800;

/// For each subject, that it is sealed, or why it is not.
pub type Outcomes = HashMap<Digest, Result<(), String>>;

/// The worker of the three outboxes.
#[derive(Debug, Clone)]
pub struct Publisher {
    store: Store,
    datahub: Client,
    term: Duration,
    webhook: Option<Webhook>,
}

impl Publisher {
    /// A publisher whose leases last for `term`.
    pub fn new(store: Store, datahub: Client, term: Duration) -> Self {
        Self { store, datahub, term, webhook: None }
    }

    /// Sends word of each campaign to `webhook`.
    #[must_use]
    pub fn with_webhook(self, webhook: Option<Webhook>) -> Self {
        Self { webhook, ..self }
    }

    /// Works on `store` in place of its own.
    #[must_use]
    pub fn with_store(self, store: Store) -> Self {
        Self { store, ..self }
    }

    /// The state authority.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The catalog.
    pub fn datahub(&self) -> &Client {
        &self.datahub
    }

    /// The term of its leases.
    pub fn term(&self) -> Duration {
        self.term
    }

    /// Works `duties` in turn until `stop`.
    pub async fn run(&self, duties: &[Duty], stop: &CancellationToken) {
        let pulse = glassbox_service::Pulse::new("publisher");
        let pass = || async {
            let mut busy = false;
            for &duty in duties {
                // These take requests of their own, so a lease covers fewer.
                let limit = if matches!(duty, Duty::Incident | Duty::Routing) { 4 } else { BATCH };
                busy |= self.work(duty, Due::Now, limit).await?.values().any(Result::is_ok);
            }
            pulse.beat();
            Ok::<_, Error>(busy)
        };
        glassbox_service::repeat("publisher", stop, pass).await;
    }

    /// Leases up to `limit` obligations of one duty, and does them.
    pub async fn work(&self, duty: Duty, due: Due, limit: usize) -> Result<Outcomes, Error> {
        let leases = self.store.claim(duty, due, limit.min(BATCH), self.term).await?;
        self.fulfil(duty, leases).await
    }

    async fn fulfil(&self, duty: Duty, leases: Vec<Lease>) -> Result<Outcomes, Error> {
        if leases.is_empty() {
            return Ok(Outcomes::new());
        }
        let subjects: Vec<_> = leases.iter().map(|lease| lease.subject).collect();
        // One unreadable row fails its whole statement, so the batch is halved until the row is alone.
        let (mut batches, mut outcomes) = (vec![&subjects[..]], Outcomes::new());
        while let Some(batch) = batches.pop() {
            match self.attempt(duty, batch).await {
                Err(Error::Unreadable(_)) if batch.len() > 1 => batches.extend(batch.chunks(batch.len().div_ceil(2))),
                Err(error @ Error::Unreadable(_)) => outcomes.extend([(batch[0], Err(error.to_string()))]),
                done => outcomes.extend(done?),
            }
        }
        self.settle(leases, outcomes).await
    }

    async fn attempt(&self, duty: Duty, subjects: &[Digest]) -> Result<Outcomes, Error> {
        match duty {
            Duty::Receipt => self.publish_receipts(subjects).await,
            Duty::Supersession => self.publish_supersessions(subjects).await,
            Duty::Tag => self.write_tags(subjects).await,
            Duty::Incident => self.write_incidents(subjects).await,
            Duty::Routing => self.route(subjects).await,
            Duty::Assessment | Duty::Survey | Duty::Replay | Duty::Repair => Ok(Outcomes::new()),
        }
    }

    /// Seals what was verified, and gives the rest back with its cause.
    async fn settle(&self, leases: Vec<Lease>, mut outcomes: Outcomes) -> Result<Outcomes, Error> {
        let mut by_outcome = HashMap::<_, Vec<Lease>>::new();
        for lease in leases {
            let outcome = outcomes.entry(lease.subject).or_insert_with(|| Err("its record is unreadable".to_owned()));
            by_outcome.entry(outcome.clone()).or_default().push(lease);
        }
        for (outcome, leases) in by_outcome {
            let (duty, count) = (leases[0].duty, leases.len());
            let result = if outcome.is_ok() { "sealed" } else { "deferred" };
            metrics::counter!("glassbox_obligations_total", "duty" => duty.to_string(), "result" => result)
                .increment(count as u64);
            if let Err(cause) = outcome {
                // A receipt that is held on arrival is mostly a moment behind its tag.
                if duty != Duty::Tag || leases.iter().any(|lease| lease.attempts > 1) {
                    tracing::warn!(%duty, count, "deferred: {cause}");
                }
                self.store.release(&leases, &cause).await?;
            } else {
                let sealed = self.store.seal(&leases).await?;
                let lost = leases.iter().filter(|lease| !sealed.contains(&lease.subject));
                outcomes.extend(lost.map(|lease| (lease.subject, Err(Error::LeaseLost.to_string()))));
            }
        }
        Ok(outcomes)
    }
}
