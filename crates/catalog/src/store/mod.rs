//! The entities, the change log and the consumer groups' positions, behind one lock.
//!
//! All three are a function of the journal: a record is appended first and applied second, by the
//! same code that replays it after a restart. So an event keeps its offset for ever.

mod journal;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use jiff::Timestamp;
use tokio::sync::Notify;

use self::journal::{Journal, Record};
use crate::Error;
use crate::rules::{self, Change, Entities, LogEntry, Proposal, Refusal};

#[derive(Default)]
pub struct Store {
    state: Mutex<State>,
    log_grew: Notify,
}

#[derive(Default)]
struct State {
    entities: Entities,
    /// An event's offset is its index.
    log: Vec<LogEntry>,
    positions: HashMap<String, usize>,
    journal: Option<Journal>,
}

/// Why a batch changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let mut state = State::default();
        state.journal = Some(Journal::open(dir, |record| state.apply(record))?);
        Ok(Self { state: Mutex::new(state), log_grew: Notify::new() })
    }

    /// Runs `query` on a consistent view. Writers wait for it, so it should only pick and clone.
    pub fn read<T>(&self, query: impl FnOnce(&Entities) -> T) -> T {
        query(&self.lock().entities)
    }

    /// Commits the proposals as one transaction.
    pub fn write(&self, proposals: Vec<Proposal>) -> Result<Vec<Change>, WriteError> {
        let mut state = self.lock();
        let time = Timestamp::now().as_millisecond();
        let changes = rules::plan(&state.entities, proposals, time)?;
        if !changes.is_empty() {
            state.commit(Record::Transaction { time, changes: changes.clone() })?;
            self.log_grew.notify_waiters();
        }
        Ok(changes)
    }

    pub fn event_count(&self) -> usize {
        self.lock().log.len()
    }

    /// The next events from `offset` on, if any; few enough to copy under the lock.
    pub fn events(&self, offset: usize) -> Vec<LogEntry> {
        const PAGE: usize = 256;
        self.lock().log.iter().skip(offset).take(PAGE).cloned().collect()
    }

    /// As [`Self::events`], waiting until there is one.
    pub async fn wait_for_events(&self, offset: usize) -> Vec<LogEntry> {
        loop {
            // Made before looking, so that a write in between is not missed.
            let grew = self.log_grew.notified();
            let events = self.events(offset);
            if !events.is_empty() {
                return events;
            }
            grew.await;
        }
    }

    /// The offset of the first event that the group has not dealt with.
    pub fn position(&self, group: &str) -> usize {
        self.lock().position(group)
    }

    /// Moves the group forward to `next`; never back.
    pub fn advance(&self, group: &str, next: usize) -> Result<(), Error> {
        let mut state = self.lock();
        if next <= state.position(group) {
            return Ok(());
        }
        state.commit(Record::Position { group: group.to_owned(), next })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it holds the store")
    }
}

impl State {
    fn position(&self, group: &str) -> usize {
        self.positions.get(group).copied().unwrap_or(0)
    }

    fn commit(&mut self, record: Record) -> Result<(), Error> {
        if let Some(journal) = &mut self.journal {
            journal.append(&record)?;
        }
        self.apply(record);
        Ok(())
    }

    fn apply(&mut self, record: Record) {
        match record {
            Record::Transaction { time, changes } => {
                let events = changes.into_iter().filter_map(|it| self.entities.apply(it, time));
                self.log.extend(events);
            }
            Record::Position { group, next } => {
                self.positions.insert(group, next);
            }
        }
    }
}
