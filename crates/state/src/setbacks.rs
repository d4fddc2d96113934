//! Work that has failed and is still owed.

use glassbox_dbom::Digest;
use jiff::Timestamp;

use crate::sql::sql;
use crate::{Duty, Error, Store};

/// An open obligation whose last attempt failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setback {
    /// What is owed.
    pub duty: Duty,
    /// What it is owed for.
    pub subject: Digest,
    /// How often it has been tried.
    pub attempts: u64,
    /// When it is next tried.
    pub due_at: Timestamp,
    /// Why it failed.
    pub cause: String,
}

impl Store {
    /// Up to `limit` setbacks, the most often tried first.
    pub async fn setbacks(&self, limit: usize) -> Result<Vec<Setback>, Error> {
        let rows = sql("SELECT duty, subject, attempts, due_at, last_error FROM obligations
                        WHERE done < wanted AND last_error IS NOT NULL ORDER BY attempts DESC, subject LIMIT $1")
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        let setback = |(duty, subject, attempts, due_at, cause)| Setback { duty, subject, attempts, due_at, cause };
        Ok(rows.into_iter().map(setback).collect())
    }
}
