//! What change intake could not read.

use glassbox_dbom::Digest;

use crate::sql::sql;
use crate::{Error, Store};

/// An event that could not be decoded, kept so that it neither blocks the log nor vanishes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnreadableEvent {
    /// Where it was in the log.
    pub position: String,
    /// What is wrong with it.
    pub cause: String,
    /// Its bytes.
    pub body: Vec<u8>,
}

impl Store {
    /// Keeps events that could not be decoded.
    pub async fn set_aside(&self, events: &[UnreadableEvent]) -> Result<(), Error> {
        sql("INSERT INTO unreadable_events (digest, position, cause, body, recorded_at)
             SELECT digest, place, cause, body, {now} FROM {batch} WHERE true ON CONFLICT DO NOTHING")
        .column("digest", events.iter().map(|event| Digest::of(&event.body)))
        .column("place", events.iter().map(|event| &*event.position))
        .column("cause", events.iter().map(|event| event.cause.replace('\0', "")))
        .column("body", events.iter().map(|event| event.body.clone()))
        .run(&mut self.pool.writer().await?)
        .await
    }
}
