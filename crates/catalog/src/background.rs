//! The work that DataHub's consumers do after a request is answered: asynchronous writes, and the
//! incident hook.
//!
//! One thread does it in order of arrival, and late on purpose, so that a client which takes a 202
//! for proof, or expects a summary at once, fails here as it would against DataHub. Queued writes
//! are finished on an orderly stop and lost in a crash. The hook loses nothing, because it reads
//! the change log as a consumer group.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::rules::{Proposal, incidents};
use crate::store::{Store, WriteError};

const LAG: Duration = Duration::from_millis(100);
const MAX_QUEUED_REQUESTS: usize = 4096;
const HOOK_GROUP: &str = "embedded.incidents-summary";

struct Job {
    due: Instant,
    proposals: Vec<Proposal>,
}

/// Too much is queued already.
pub struct Busy;

pub struct Background {
    /// `None` only while dropping.
    worker: Option<(SyncSender<Job>, JoinHandle<()>)>,
}

impl Background {
    pub fn start(store: Arc<Store>) -> Self {
        let (queue, jobs) = mpsc::sync_channel(MAX_QUEUED_REQUESTS);
        Self { worker: Some((queue, thread::spawn(move || work(&store, &jobs)))) }
    }

    /// Queues the proposals. Each will succeed or fail alone, and nobody will be told.
    pub fn defer(&self, proposals: Vec<Proposal>) -> Result<(), Busy> {
        let (queue, _) = self.worker.as_ref().ok_or(Busy)?;
        queue.try_send(Job { due: Instant::now() + LAG, proposals }).map_err(|_| Busy)
    }

    /// Has the hook look at the change log soon.
    pub fn wake_hook(&self) {
        // It runs after every job, so a full queue wakes it just as well.
        let _ = self.defer(Vec::new());
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.worker.take() {
            drop(queue);
            // Waiting means that the directory is free once the catalog is gone.
            let _ = thread.join();
        }
    }
}

fn work(store: &Store, jobs: &Receiver<Job>) {
    loop {
        if let Err(error) = run_hook(store) {
            tracing::error!(%error, "incident summaries are behind");
        }
        let Ok(Job { due, proposals }) = jobs.recv() else { return };
        thread::sleep(due.saturating_duration_since(Instant::now()));
        for proposal in proposals {
            let aspect = proposal.aspect().name;
            if store.write(vec![proposal]).is_err() {
                tracing::warn!(aspect, "an asynchronous write failed");
            }
        }
    }
}

/// Handles the events logged so far. Later ones wait for their own job, and so for their lag.
fn run_hook(store: &Store) -> Result<(), WriteError> {
    let (mut position, end) = (store.position(HOOK_GROUP), store.event_count());
    while position < end {
        for event in store.events(position).iter().take(end - position) {
            if event.aspect.name == incidents::TRIGGER {
                // Reading and writing apart is DataHub's way: a write in between is overwritten.
                let summaries = store.read(|stored| incidents::summarise(stored, event));
                store.write(summaries)?;
            }
            position += 1;
        }
    }
    Ok(store.advance(HOOK_GROUP, end)?)
}
