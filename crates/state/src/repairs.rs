//! The sweep over all Documents. It is one obligation, whose cursor is the last run that was looked at.

use std::time::Duration;

use glassbox_dbom::Digest;

use crate::obligations::{self, Cursor};
use crate::sql::sql;
use crate::{Duty, Error, Lease, Store};

const EVERYTHING: Digest = Digest([0; 32]);

/// The records of some consecutive runs.
#[derive(Debug)]
pub struct RepairPage {
    /// Their receipts, corrected ones included.
    pub receipts: Vec<Digest>,
    /// Their supersessions.
    pub supersessions: Vec<Digest>,
    last_run: Option<i64>,
}

impl Store {
    /// Owes a sweep now. One that is under way goes on, and another follows it.
    pub async fn request_repair(&self) -> Result<(), Error> {
        obligations::request(&mut self.pool.writer().await?, Duty::Repair, [EVERYTHING]).await
    }

    /// Owes a sweep if none has ended for `interval`, which at first counts from now.
    pub async fn schedule_repair(&self, interval: Duration) -> Result<(), Error> {
        sql("INSERT INTO obligations (duty, subject, due_at, done, sealed_at) VALUES ($1, $2, {now}, 1, {now})
             ON CONFLICT (duty, subject) DO UPDATE SET wanted = obligations.wanted + 1
                 WHERE obligations.done >= obligations.wanted AND obligations.sealed_at <= {now} - $3")
        .bind(Duty::Repair)
        .bind(EVERYTHING)
        .bind(interval)
        .run(&mut self.pool.writer().await?)
        .await
    }

    /// The next `runs` runs of a leased sweep.
    pub async fn repair_page(&self, lease: &Lease, runs: usize) -> Result<RepairPage, Error> {
        let Cursor { after, .. } = obligations::hold(&mut self.pool.writer().await?, lease).await?;
        let session = &mut self.pool.reader().await?;
        let page = sql("SELECT seq FROM runs WHERE seq > $1 ORDER BY seq LIMIT $2").bind(after).bind(runs);
        let last_run = page.all::<(i64,)>(session).await?.pop().map(|(seq,)| seq);
        let ids =
            |table| sql(format!("SELECT id FROM {table} WHERE run > $1 AND run <= $2")).bind(after).bind(last_run);
        let digests = |rows: Vec<(Digest,)>| rows.into_iter().map(|(id,)| id).collect();
        let receipts = digests(ids("receipts").all(session).await?);
        Ok(RepairPage { receipts, supersessions: digests(ids("supersessions").all(session).await?), last_run })
    }

    /// Moves the sweep past `page` and gives its lease back. After the last page it is sealed.
    pub async fn pass_page(&self, lease: &Lease, page: &RepairPage) -> Result<(), Error> {
        let mut session = self.pool.transaction().await?;
        obligations::hold(&mut session, lease).await?;
        obligations::advance(&mut session, lease, Cursor { step: 0, after: page.last_run.unwrap_or(0) }).await?;
        if page.last_run.is_none() {
            obligations::seal(&mut session, std::slice::from_ref(lease)).await?;
        } else {
            let free = "UPDATE obligations SET leased_until = 0, attempts = 0, last_error = NULL WHERE duty = $1";
            sql(free).bind(Duty::Repair).run(&mut session).await?;
        }
        session.commit().await
    }

    /// Owes the Documents of supersessions again.
    pub async fn republish_supersessions(&self, ids: Vec<Digest>) -> Result<(), Error> {
        obligations::request(&mut self.pool.writer().await?, Duty::Supersession, ids).await
    }
}
