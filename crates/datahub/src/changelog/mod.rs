//! DataHub's change log: framed Avro records, to events, to changes.
//!
//! A transport delivers each record at least once, and says which records it never will. Its place
//! in the log moves only when the reader acknowledges, so a gap cannot be passed unreported.

mod avro;
mod event;
mod gap;
mod kafka;
mod pgqueue;

use std::future::Future;
use std::time::Instant;

pub use avro::{Decoder, RegistryLogin};
pub use event::{Event, Unreadable};
pub use gap::{Gap, GapKind};
pub use kafka::{Kafka, KafkaSettings, KafkaTail};
pub use pgqueue::{Identifier, PgQueue, PgQueueSettings, PgQueueTail};

const MAX_BATCH_RECORDS: usize = 1000;
const MAX_BATCH_BYTES: usize = 8 << 20;

/// Three times what DataHub's producers allow.
const MAX_RECORD_BYTES: usize = 16 << 20;

/// Which topics are read, and in whose name.
#[derive(Debug, Clone)]
pub struct Subscription {
    /// The consumer group. Two installations must not share one, or each sees half of the changes.
    pub pipeline_name: String,
    /// The topic of changes to schemas, statuses, incidents and the like.
    pub versioned_topic: String,
    /// The topic of assertion results. It need not exist.
    pub timeseries_topic: String,
}

impl Subscription {
    fn topics(&self) -> [&str; 2] {
        [&self.versioned_topic, &self.timeseries_topic]
    }
}

/// One message of the log.
#[derive(Debug, Clone)]
pub struct Record {
    /// Where it is, for people.
    pub position: String,
    /// A zero byte, a schema id, and one Avro datum; or why the transport cannot give them.
    pub framed: Result<Vec<u8>, Unreadable>,
}

/// What one wait brought, which may be nothing.
#[derive(Debug, Default)]
pub struct Delivery {
    /// In order within each partition.
    pub records: Vec<Record>,
    /// What acknowledging this delivery will pass over.
    pub gaps: Vec<Gap>,
    /// How many records the group has yet to acknowledge, if that was just measured.
    pub backlog: Option<u64>,
    /// Every partition of the log, whoever reads it, if they were all just measured; and an instant before that.
    pub extents: Option<(Instant, Vec<Extent>)>,
}

/// How far one partition goes, and how far the group has come in it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extent {
    /// The topic and the partition.
    pub partition: String,
    /// How far events are acknowledged, or are in this delivery.
    pub done: i64,
    /// What `done` would be with every event.
    pub end: i64,
}

/// The log could not be read or acknowledged. It may work later.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// A source that delivers every record at least once.
pub trait ChangeLog: Send {
    /// Waits for records. Nothing is lost if the wait is cancelled.
    fn receive(&mut self) -> impl Future<Output = Result<Delivery, Unavailable>> + Send;

    /// Says that everything received so far is durable elsewhere.
    fn acknowledge(&mut self) -> impl Future<Output = Result<(), Unavailable>> + Send;
}
