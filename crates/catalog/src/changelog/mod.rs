//! DataHub's `MetadataChangeLog`, for readers in this process and, through Kafka, in others.
//!
//! Both topics are one log with one run of offsets, counted from 0. The store keeps an event as two
//! pointers to revisions; it becomes Avro only when somebody reads it.

pub mod avro;
pub mod kafka;

use std::sync::Arc;

use crate::Error;
use crate::rules::LogEntry;
use crate::store::Store;

/// The topic of changes to versioned aspects.
pub const VERSIONED_TOPIC: &str = "MetadataChangeLog_Versioned_v1";
/// The topic of timeseries points, such as assertion results.
pub const TIMESERIES_TOPIC: &str = "MetadataChangeLog_Timeseries_v1";

/// One change, as it would arrive from Kafka.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Its place in the log.
    pub offset: u64,
    /// [`VERSIONED_TOPIC`] or [`TIMESERIES_TOPIC`].
    pub topic: &'static str,
    /// The entity that changed, which is the message's key.
    pub urn: String,
    /// The message's value: a zero byte, a big-endian schema id, then one bare Avro datum.
    pub framed: Vec<u8>,
}

impl Event {
    fn new(offset: usize, entry: &LogEntry) -> Self {
        Self {
            offset: offset as u64,
            topic: if entry.aspect.timeseries { TIMESERIES_TOPIC } else { VERSIONED_TOPIC },
            urn: entry.urn.to_string(),
            framed: avro::frame(entry),
        }
    }
}

/// A consumer group's reader. What it reads and does not commit, the group's next reader gets too.
pub struct Subscription {
    store: Arc<Store>,
    group: String,
    next: usize,
}

impl Subscription {
    pub(crate) fn new(store: Arc<Store>, group: &str) -> Self {
        Self { next: store.position(group), store, group: group.to_owned() }
    }

    /// The next events in order, waiting for at least one. Cancelling the wait loses none.
    pub async fn next_batch(&mut self) -> Vec<Event> {
        let entries = self.store.wait_for_events(self.next).await;
        let offsets = self.next..;
        self.next += entries.len();
        offsets.zip(&entries).map(|(offset, entry)| Event::new(offset, entry)).collect()
    }

    /// The offsets of the events that it has yet to give.
    pub fn unread(&self) -> std::ops::Range<usize> {
        self.next..self.store.event_count()
    }

    /// Records that the group has dealt with every event up to and including `through`.
    pub fn commit(&mut self, through: u64) -> Result<(), Error> {
        match usize::try_from(through) {
            Ok(last) if last < self.store.event_count() => self.store.advance(&self.group, last + 1),
            _ => Err(Error::NoSuchOffset(through)),
        }
    }
}
