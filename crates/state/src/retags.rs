//! The runs whose tags are owed a fresh look.
//!
//! A campaign notes only its runs, in their order. Finding their receipts and opening an obligation for each
//! costs more than the findings do, and so is left to the worker that writes the tags.

use crate::sql::{Session, sql};
use crate::{Duty, Error, Store};

/// A run is noted each time. Sharing a row with an earlier request would let the tag be written before this commits.
pub(crate) async fn request(session: &mut Session, runs: impl IntoIterator<Item = i64>) -> Result<(), Error> {
    sql("INSERT INTO retags (run, opened_at) SELECT run, {now} FROM {batch}").column("run", runs).run(session).await
}

impl Store {
    /// Opens the obligation of every receipt of the next `limit` runs.
    pub(crate) async fn unfold_retags(&self, limit: usize) -> Result<(), Error> {
        let mut session = self.pool.transaction().await?;
        session.lock_retags().await?;
        let runs = sql("WITH next AS MATERIALIZED (SELECT run FROM retags ORDER BY run LIMIT $1)
                        DELETE FROM retags WHERE run IN (SELECT run FROM next) RETURNING run, opened_at")
        .bind(limit)
        .all::<(i64, i64)>(&mut session)
        .await?;
        sql("INSERT INTO obligations (duty, subject, due_at, opened_at)
             SELECT $1, id, {now}, $2 FROM receipts WHERE run IN (SELECT seq FROM {batch}) ORDER BY 2
             ON CONFLICT (duty, subject) DO UPDATE SET wanted = obligations.wanted + 1")
        .bind(Duty::Tag)
        .bind(runs.iter().map(|(_, opened_at)| *opened_at).min())
        .column("seq", runs.iter().map(|(run, _)| *run))
        .run(&mut session)
        .await?;
        session.commit().await
    }
}
