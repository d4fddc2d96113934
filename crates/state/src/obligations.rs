//! Work that must happen, whoever is left to do it.
//!
//! An obligation says only that its subject needs attention; the worker reads the present state
//! and acts on that. Asking again raises `wanted`, so a request during the work is not lost.
//! Leases run on the database's clock. Each claim raises the fence, and only its holder can seal.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use glassbox_dbom::{Digest, ReceiptId};
use strum::VariantArray as _;

use crate::sql::{Session, sql};
use crate::{Error, Store, audit};

/// What is owed. The subject is the digest in the id of the thing named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Duty {
    /// Publication outbox: a receipt's Document.
    Receipt,
    /// Publication outbox: a supersession's Document.
    Supersession,
    /// Writeback outbox: the quarantine tag on a receipt's Document.
    Tag,
    /// Writeback outbox: a campaign's incident.
    Incident,
    /// Routing outbox: word of a campaign to the asset's owners.
    Routing,
    /// Assessing a campaign's change against the receipts that came before it.
    Assessment,
    /// Comparing an asset with the catalog.
    Survey,
    /// Running an approval's plan.
    Replay,
    /// Comparing every Document with its record.
    Repair,
}

/// The right to work on one obligation, for a time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    /// What is owed.
    pub duty: Duty,
    /// What it is owed for.
    pub subject: Digest,
    /// How many times it has been claimed since it was last sealed.
    pub attempts: u64,
    /// How long it runs, from each claim or renewal.
    pub term: Duration,
    pub(crate) fence: i64,
    pub(crate) wanted: i64,
}

/// Which open obligations a worker wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    /// Those that are not waiting to be retried.
    Now,
    /// All of them.
    Eventually,
}

/// How much of one duty is open.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backlog {
    /// The duty.
    pub duty: Duty,
    /// Its open obligations.
    pub open: u64,
    /// How long the oldest has been open.
    pub oldest: Duration,
    /// Why one of them last failed.
    pub last_error: Option<String>,
}

/// How far resumable work has come.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub step: i64,
    pub after: i64,
}

const LEASE: &str = "UPDATE obligations SET fence = fence + 1, attempts = attempts + 1, leased_until = {now} + $1";

impl Store {
    /// Leases up to `limit` obligations, oldest first. A live lease is never taken.
    pub async fn claim(&self, duty: Duty, due: Due, limit: usize, term: Duration) -> Result<Vec<Lease>, Error> {
        if duty == Duty::Tag {
            self.unfold_retags(limit).await?;
        }
        // Joined on the whole key. Given the duty apart, PostgreSQL would scan all of one that its statistics lack.
        let statement = sql(format!(
            "WITH free AS MATERIALIZED (
                 SELECT duty, subject FROM obligations
                 WHERE duty = $2 AND done < wanted AND due_at <= {{now}} + $3 AND leased_until <= {{now}}
                 ORDER BY due_at LIMIT $4 {{skip_locked}})
             {LEASE} WHERE (duty, subject) IN (SELECT duty, subject FROM free)
             RETURNING subject, fence, wanted, attempts"
        ));
        let ahead = if due == Due::Now { Duration::ZERO } else { Duration::MAX };
        let statement = statement.bind(term).bind(duty).bind(ahead).bind(limit);
        Ok(leases(duty, term, statement.all(&mut self.pool.writer().await?).await?))
    }

    /// Leases those of `subjects` that are open and not leased, due or not.
    pub async fn claim_these(&self, duty: Duty, subjects: &[Digest], term: Duration) -> Result<Vec<Lease>, Error> {
        // The sum keeps the planner from walking all that is open.
        let statement = sql(format!(
            "{LEASE} WHERE (duty, subject) IN (SELECT kind, id FROM {{batch}})
                 AND done + 0 < wanted AND leased_until <= {{now}}
             RETURNING subject, fence, wanted, attempts"
        ));
        let statement = statement.bind(term).column("kind", subjects.iter().map(|_| duty));
        let statement = statement.column("id", subjects.iter().copied());
        Ok(leases(duty, term, statement.all(&mut self.pool.writer().await?).await?))
    }

    /// Starts the lease's term again.
    pub async fn renew(&self, lease: &Lease) -> Result<(), Error> {
        hold(&mut self.pool.writer().await?, lease).await.map(drop)
    }

    /// Records that the work was done and verified. Returns the subjects that were still ours.
    pub async fn seal(&self, leases: &[Lease]) -> Result<HashSet<Digest>, Error> {
        let mut session = self.pool.writer().await?;
        let sealed = seal(&mut session, leases).await?;
        // What we wrote after losing a lease may have overwritten something newer, so it is checked again.
        for lost in leases.iter().filter(|lease| !sealed.contains(&lease.subject)) {
            if matches!(lost.duty, Duty::Tag | Duty::Incident) {
                request(&mut session, lost.duty, [lost.subject]).await?;
            }
        }
        Ok(sealed)
    }

    /// Gives leases back, to be tried again after a wait that doubles up to a minute.
    pub async fn release(&self, leases: &[Lease], cause: &str) -> Result<(), Error> {
        let wait = |lease: &Lease| Duration::from_millis(125 << lease.attempts.min(9));
        sql("UPDATE obligations SET leased_until = 0, due_at = {now} + batch.wait, last_error = $1 FROM {batch}
             WHERE duty = batch.kind AND subject = batch.id AND fence = batch.token")
        .bind(cause.replace('\0', ""))
        .column("kind", leases.iter().map(|lease| lease.duty))
        .column("id", leases.iter().map(|lease| lease.subject))
        .column("token", leases.iter().map(|lease| lease.fence))
        .column("wait", leases.iter().map(wait))
        .run(&mut self.pool.writer().await?)
        .await
    }

    /// Owes the publication of receipts again, because the catalog no longer shows them as it did.
    pub async fn republish(&self, receipts: &[Digest]) -> Result<(), Error> {
        let mut session = self.pool.transaction().await?;
        request(&mut session, Duty::Receipt, receipts.to_vec()).await?;
        request(&mut session, Duty::Tag, receipts.to_vec()).await?;
        let steps = receipts.iter().map(|receipt| (ReceiptId(*receipt).to_string(), String::new()));
        audit::record_all(&mut session, "DRIFT_FOUND", steps.collect()).await?;
        session.commit().await
    }

    /// Those of `subjects` whose obligation is sealed.
    pub async fn sealed(&self, duty: Duty, subjects: &[Digest]) -> Result<HashSet<Digest>, Error> {
        let rows = sql("SELECT subject FROM obligations
                        WHERE (duty, subject) IN (SELECT kind, id FROM {batch}) AND done >= wanted")
        .column("kind", subjects.iter().map(|_| duty))
        .column("id", subjects.iter().copied())
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(subject,)| subject).collect())
    }

    /// What is open of each duty.
    pub async fn backlog(&self) -> Result<Vec<Backlog>, Error> {
        let rows = sql("SELECT duty, count(*), {now} - min(opened_at), max(last_error) FROM (
                            SELECT duty, opened_at, last_error FROM obligations WHERE done < wanted
                            UNION ALL SELECT $1, opened_at, NULL FROM retags WHERE run > 0) AS owed GROUP BY duty")
        .bind(Duty::Tag)
        .all::<(Duty, u64, i64, Option<String>)>(&mut self.pool.reader().await?)
        .await?;
        let mut open: HashMap<_, _> =
            rows.into_iter().map(|(duty, open, age, error)| (duty, (open, age, error))).collect();
        let backlog = |&duty| {
            let (open, age, last_error) = open.remove(&duty).unwrap_or_default();
            Backlog { duty, open, oldest: Duration::from_millis(age.try_into().unwrap_or(0)), last_error }
        };
        Ok(Duty::VARIANTS.iter().map(backlog).collect())
    }
}

/// Opens an obligation for each subject, or opens it again.
pub(crate) async fn request(
    session: &mut Session,
    duty: Duty,
    subjects: impl IntoIterator<Item = Digest>,
) -> Result<(), Error> {
    // In order, so that two transactions cannot each wait for the other's rows.
    sql("INSERT INTO obligations (duty, subject, due_at) SELECT DISTINCT $1, id, {now} FROM {batch} WHERE true ORDER BY 2
         ON CONFLICT (duty, subject) DO UPDATE SET wanted = obligations.wanted + 1")
    .bind(duty)
    .column("id", subjects)
    .run(session)
    .await
}

/// Opens an obligation for each subject that has never had one, leased for `term` to the caller.
pub(crate) async fn request_once(
    session: &mut Session,
    duty: Duty,
    subjects: impl IntoIterator<Item = Digest>,
    term: Duration,
) -> Result<Vec<Lease>, Error> {
    let rows = sql("INSERT INTO obligations (duty, subject, due_at, leased_until, fence, attempts)
                    SELECT $1, id, {now}, {now} + $2, 1, $3 FROM {batch} WHERE true ORDER BY 2
                    ON CONFLICT DO NOTHING RETURNING subject, fence, wanted, attempts")
    .bind(duty)
    .bind(term)
    .bind(i64::from(!term.is_zero()))
    .column("id", subjects)
    .all(session)
    .await?;
    Ok(leases(duty, term, rows))
}

/// Renews the lease and keeps others from claiming it until the transaction ends. Returns its cursor.
pub(crate) async fn hold(session: &mut Session, lease: &Lease) -> Result<Cursor, Error> {
    let row = sql("UPDATE obligations SET leased_until = {now} + $4
                   WHERE duty = $1 AND subject = $2 AND fence = $3 AND leased_until > 0 RETURNING step, progress")
    .bind(lease.duty)
    .bind(lease.subject)
    .bind(lease.fence)
    .bind(lease.term)
    .first(session)
    .await?;
    row.map(|(step, after)| Cursor { step, after }).ok_or(Error::LeaseLost)
}

/// Notes how far the work has come, for whoever takes it over.
pub(crate) async fn advance(session: &mut Session, lease: &Lease, cursor: Cursor) -> Result<(), Error> {
    let statement = sql("UPDATE obligations SET step = $3, progress = $4 WHERE duty = $1 AND subject = $2");
    statement.bind(lease.duty).bind(lease.subject).bind(cursor.step).bind(cursor.after).run(session).await
}

/// Opens an obligation for each subject, to be worked from its beginning.
pub(crate) async fn restart(session: &mut Session, duty: Duty, subjects: Vec<Digest>) -> Result<(), Error> {
    request(session, duty, subjects.clone()).await?;
    sql("UPDATE obligations SET step = 0, progress = 0 WHERE duty = $1 AND subject IN (SELECT id FROM {batch})")
        .bind(duty)
        .column("id", subjects)
        .run(session)
        .await
}

pub(crate) async fn seal(session: &mut Session, leases: &[Lease]) -> Result<HashSet<Digest>, Error> {
    let rows = sql("UPDATE obligations
                    SET done = batch.generation, sealed_at = {now}, due_at = {now},
                        leased_until = 0, attempts = 0, last_error = NULL
                    FROM {batch} WHERE duty = batch.kind AND subject = batch.id AND fence = batch.token
                    RETURNING subject")
    .column("kind", leases.iter().map(|lease| lease.duty))
    .column("id", leases.iter().map(|lease| lease.subject))
    .column("token", leases.iter().map(|lease| lease.fence))
    .column("generation", leases.iter().map(|lease| lease.wanted))
    .all(session)
    .await?;
    Ok(rows.into_iter().map(|(subject,)| subject).collect())
}

fn leases(duty: Duty, term: Duration, rows: Vec<(Digest, i64, i64, u64)>) -> Vec<Lease> {
    let lease = |(subject, fence, wanted, attempts)| Lease { duty, subject, attempts, term, fence, wanted };
    rows.into_iter().map(lease).collect()
}
