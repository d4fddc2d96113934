//! DataHub's change log: framed Avro records, to events, to changes.

mod avro;
mod event;
mod kafka;

use std::future::Future;

pub use avro::Decoder;
pub use event::{Event, Unreadable};
pub use kafka::{Kafka, KafkaSettings};

/// One message of the log.
#[derive(Debug, Clone)]
pub struct Record {
    /// Where it is, for people.
    pub position: String,
    /// A zero byte, a schema id, and one Avro datum.
    pub framed: Vec<u8>,
}

/// The log could not be read or acknowledged. It may work later.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// A source that delivers every record at least once.
pub trait ChangeLog: Send {
    /// Waits for records. Nothing is lost if the wait is cancelled.
    fn receive(&mut self) -> impl Future<Output = Result<Vec<Record>, Unavailable>> + Send;

    /// Says that everything received so far is durable elsewhere.
    fn acknowledge(&mut self) -> impl Future<Output = Result<(), Unavailable>> + Send;
}
