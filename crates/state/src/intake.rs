//! What change intake missed: events that it could not read, and gaps in the log.
//!
//! An event's bytes are not kept. They may hold sample values or SQL, and nothing can be picked
//! out of what cannot be read. Its position finds it in the log.

use glassbox_dbom::Digest;
use jiff::Timestamp;

use crate::sql::sql;
use crate::{Error, Store};

/// An event that was set aside, or a gap.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Miss {
    /// A code for what happened.
    pub kind: String,
    /// Where in the log.
    pub position: String,
    /// What happened, in words that quote nothing of an aspect.
    pub cause: String,
}

impl Store {
    /// Keeps misses. Returns the kind of each that is new; a redelivered one changes nothing.
    pub async fn record_misses(&self, misses: &[Miss]) -> Result<Vec<String>, Error> {
        let id = |miss: &Miss| Digest::of([&*miss.kind, &miss.position, &miss.cause].join("\0"));
        let statement = sql("INSERT INTO missed_events (id, kind, position, cause, recorded_at)
                             SELECT id, kind, place, cause, {now} FROM {batch} WHERE true
                             ON CONFLICT DO NOTHING RETURNING kind")
        .column("id", misses.iter().map(id))
        .column("kind", misses.iter().map(|miss| &*miss.kind))
        .column("place", misses.iter().map(|miss| miss.position.replace('\0', "")))
        .column("cause", misses.iter().map(|miss| miss.cause.replace('\0', "")));
        let new = statement.all(&mut self.pool.writer().await?).await?;
        Ok(new.into_iter().map(|(kind,)| kind).collect())
    }

    /// How many misses there have been, and the latest `limit` with their times, newest first.
    pub async fn misses(&self, limit: usize) -> Result<(u64, Vec<(Timestamp, Miss)>), Error> {
        let statement = sql("SELECT (SELECT count(*) FROM missed_events), recorded_at, kind, position, cause
                             FROM missed_events ORDER BY seq DESC LIMIT $1");
        let rows: Vec<(u64, _, _, _, _)> = statement.bind(limit).all(&mut self.pool.reader().await?).await?;
        let total = rows.first().map_or(0, |(total, ..)| *total);
        Ok((
            total,
            rows.into_iter().map(|(_, at, kind, position, cause)| (at, Miss { kind, position, cause })).collect(),
        ))
    }
}
