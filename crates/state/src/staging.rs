//! Facts of spans, kept until no more of their trace is expected.

use std::time::Duration;

use glassbox_compiler::{Fragment, Refusal};
use glassbox_dbom::Digest;

use crate::sql::{Json, Session, sql};
use crate::{Error, Store};

/// A fragment that is in the database.
#[derive(Debug, Clone)]
pub struct Staged {
    /// The fragment.
    pub fragment: Fragment,
    digest: Digest,
}

impl Store {
    /// Makes fragments durable. Each stays uncompiled until [`Store::register`] is given it.
    pub async fn stage(&self, fragments: Vec<Fragment>) -> Result<Vec<Staged>, Error> {
        let bodies: Vec<_> =
            fragments.iter().map(|it| serde_json::to_vec(it).expect("facts have string keys")).collect();
        let staged = |(fragment, body)| Staged { fragment, digest: Digest::of(body) };
        let staged: Vec<_> = fragments.into_iter().zip(&bodies).map(staged).collect();
        sql("INSERT INTO fragments (trace_id, digest, body, staged_at)
             SELECT trace, id, facts, {now} FROM {batch} WHERE true ORDER BY 1, 2 ON CONFLICT DO NOTHING")
        .column("trace", staged.iter().map(|it| it.fragment.trace_id))
        .column("id", staged.iter().map(|it| it.digest))
        .column("facts", bodies)
        .run(&mut self.pool.writer().await?)
        .await?;
        Ok(staged)
    }

    /// The other fragments of the same traces. As staging commits first, of two concurrent requests
    /// for one trace at least one sees the other.
    pub async fn staged_beside(&self, staged: &[Staged]) -> Result<Vec<Fragment>, Error> {
        let rows = sql("WITH known AS MATERIALIZED (SELECT trace, id FROM {batch})
                        SELECT body FROM fragments
                        WHERE trace_id IN (SELECT trace FROM known) AND digest NOT IN (SELECT id FROM known)
                        ORDER BY staged_at")
        .column("trace", staged.iter().map(|it| it.fragment.trace_id))
        .column("id", staged.iter().map(|it| it.digest))
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(Json(fragment),)| fragment).collect())
    }

    /// Fragments whose request did not get as far as registering, at least `age` ago.
    pub async fn uncompiled(&self, age: Duration, limit: usize) -> Result<Vec<Staged>, Error> {
        let rows = sql("SELECT body, digest FROM fragments WHERE compiled = 0 AND staged_at <= {now} - $1
                        ORDER BY staged_at LIMIT $2")
        .bind(age)
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(Json(fragment), digest)| Staged { fragment, digest }).collect())
    }

    /// Every fragment of some traces that have had nothing new for `age`.
    pub async fn idle_traces(&self, age: Duration, limit: usize) -> Result<Vec<Staged>, Error> {
        let rows = sql("SELECT body, digest FROM fragments WHERE trace_id IN (
                            SELECT trace_id FROM fragments old
                            WHERE compiled = 1 AND staged_at <= {now} - $1 AND NOT EXISTS (
                                SELECT 1 FROM fragments
                                WHERE trace_id = old.trace_id AND (compiled = 0 OR staged_at > {now} - $1))
                            ORDER BY staged_at LIMIT $2)")
        .bind(age)
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(Json(fragment), digest)| Staged { fragment, digest }).collect())
    }

    /// Forgets fragments, and records the work in them that never became a receipt.
    pub async fn discard(&self, staged: &[Staged], unfinished: &[Refusal]) -> Result<(), Error> {
        let mut session = self.pool.transaction().await?;
        record_refusals(&mut session, unfinished).await?;
        for_each(&mut session, "DELETE FROM fragments", staged).await?;
        session.commit().await
    }
}

pub(crate) async fn mark_compiled(session: &mut Session, staged: &[Staged]) -> Result<(), Error> {
    for_each(session, "UPDATE fragments SET compiled = 1", staged).await
}

async fn for_each(session: &mut Session, action: &str, staged: &[Staged]) -> Result<(), Error> {
    sql(format!("{action} WHERE (trace_id, digest) IN (SELECT trace, id FROM {{batch}})"))
        .column("trace", staged.iter().map(|it| it.fragment.trace_id))
        .column("id", staged.iter().map(|it| it.digest))
        .run(session)
        .await
}

pub(crate) async fn record_refusals(session: &mut Session, refusals: &[Refusal]) -> Result<(), Error> {
    sql("INSERT INTO refusals (trace_id, span_id, code, message, run_id, recorded_at)
         SELECT trace, span, kind, cause, run, {now} FROM {batch} WHERE true ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING")
    .column("trace", refusals.iter().map(|refusal| refusal.trace_id))
    .column("span", refusals.iter().map(|refusal| refusal.span_id))
    .column("kind", refusals.iter().map(|refusal| refusal.defect.code()))
    .column("cause", refusals.iter().map(|refusal| refusal.defect.to_string()))
    .column("run", refusals.iter().map(|refusal| refusal.run_id.clone()))
    .run(session)
    .await
}
