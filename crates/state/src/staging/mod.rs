//! Facts of spans, kept until no more of their trace is expected.
//!
//! Requests are staged one at a time for each trace, and each then reads what was there before it.
//! A short trace is read whole. A long one is indexed, and read in part.

mod expiry;
mod index;
mod refusals;
mod unreadable;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use glassbox_compiler::{Defect, Fragment};
use glassbox_dbom::{Digest, TraceId};

pub use self::expiry::QuietTrace;
use self::index::LONG_TRACE;
pub use self::refusals::RecordedRefusal;
pub(crate) use self::refusals::record_refusals;
use crate::sql::{Packed, Session, pack, sql};
use crate::{Error, Store};

/// A fragment that is in the database, or that was refused a place there and says so.
#[derive(Debug, Clone)]
pub struct Staged {
    /// The fragment.
    pub fragment: Fragment,
    digest: Digest,
    /// Whether its trace had no staged span before its own request.
    opens_trace: bool,
}

impl Store {
    /// Makes fragments durable. Each stays uncompiled until [`Store::register`] is given it.
    /// Those of a trace that has sent more than `max_trace_spans` come back refused, and are not kept.
    pub async fn stage(&self, fragments: Vec<Fragment>, max_trace_spans: usize) -> Result<Vec<Staged>, Error> {
        let prepare = |fragment| {
            let facts = serde_json::to_vec(&fragment).expect("facts have string keys");
            (Staged { fragment, digest: Digest::of(&facts), opens_trace: false }, pack(&facts))
        };
        let (staged, bodies): (Vec<_>, _) = fragments.into_iter().map(prepare).unzip();

        let mut session = self.pool.transaction().await?;
        let new = insert(&mut session, &staged, bodies).await?;
        let growth = count(&mut session, &new).await?;
        let (excess, kept): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|it| growth[&it.fragment.trace_id].after > max_trace_spans);
        for_each(&mut session, "DELETE FROM fragments", excess.iter().copied()).await?;
        index::extend(&mut session, &kept, &growth).await?;
        session.commit().await?;

        let excess: HashSet<_> = excess.iter().map(|it| it.digest).collect();
        let too_long = Defect::TraceTooLong(max_trace_spans);
        let verdict = |Staged { fragment, digest, .. }| Staged {
            opens_trace: growth.get(&fragment.trace_id).is_some_and(|it| it.before == 0),
            fragment: if excess.contains(&digest) { fragment.refused(&too_long) } else { fragment },
            digest,
        };
        Ok(staged.into_iter().map(verdict).collect())
    }

    /// Other fragments of the same traces: at least those of every run that has a span in `staged`.
    pub async fn staged_beside(&self, staged: &[Staged]) -> Result<Vec<Fragment>, Error> {
        let session = &mut self.pool.reader().await?;
        // One statement, so that a trace that expires meanwhile is seen in one form or the other.
        let rows = sql("WITH known AS MATERIALIZED (SELECT trace, id, opens FROM {batch})
                        SELECT body, staged_at FROM fragments
                        WHERE trace_id IN (
                            SELECT trace_id FROM traces
                            WHERE trace_id IN (SELECT trace FROM known WHERE opens = 0) AND spans <= $1)
                        AND digest NOT IN (SELECT id FROM known)
                        UNION ALL SELECT body, 0 FROM expired_traces WHERE trace_id IN (SELECT trace FROM known)
                        ORDER BY 2")
        .bind(LONG_TRACE)
        .column("trace", staged.iter().map(|it| it.fragment.trace_id))
        .column("id", staged.iter().map(|it| it.digest))
        .column("opens", staged.iter().map(|it| i64::from(it.opens_trace)))
        .all(session)
        .await?;
        let mut fragments: Vec<_> = rows.into_iter().map(|(Packed(fragment),)| fragment).collect();
        index::search(session, staged, &mut fragments).await?;
        Ok(fragments)
    }

    /// Fragments whose request did not get as far as registering, at least `age` ago.
    pub async fn uncompiled(&self, age: Duration, limit: usize) -> Result<Vec<Staged>, Error> {
        let rows = sql("SELECT trace_id, body, digest FROM fragments WHERE compiled = 0 AND staged_at <= {now} - $1
                        ORDER BY staged_at LIMIT $2")
        .bind(age)
        .bind(limit)
        .all::<(TraceId, Vec<u8>, Digest)>(&mut self.pool.reader().await?)
        .await?;
        let (mut staged, mut damaged) = (Vec::new(), Vec::new());
        for (trace, body, digest) in rows {
            match unreadable::read(body) {
                Some(fragment) => staged.push(Staged { fragment, digest, opens_trace: false }),
                None => damaged.push(trace),
            }
        }
        if !damaged.is_empty() {
            self.set_aside_unreadable(damaged).await?;
        }
        Ok(staged)
    }
}

/// How many spans a trace had sent before a request, and after it.
#[derive(Clone, Copy)]
struct Growth {
    before: usize,
    after: usize,
}

/// Stores fragments, and gives those that were not there yet.
async fn insert<'a>(
    session: &mut Session,
    staged: &'a [Staged],
    bodies: Vec<Vec<u8>>,
) -> Result<Vec<&'a Staged>, Error> {
    let new = sql("INSERT INTO fragments (trace_id, digest, body, staged_at)
                   SELECT trace, id, facts, {now} FROM {batch} WHERE true ORDER BY 1, 2
                   ON CONFLICT DO NOTHING RETURNING digest")
    .column("trace", staged.iter().map(|it| it.fragment.trace_id))
    .column("id", staged.iter().map(|it| it.digest))
    .column("facts", bodies)
    .all(session)
    .await?;
    let mut new: HashSet<Digest> = new.into_iter().map(|(digest,)| digest).collect();
    Ok(staged.iter().filter(|it| new.remove(&it.digest)).collect())
}

/// Adds new fragments to their traces' counts. The rows stay locked, so one trace grows a step at a time.
async fn count(session: &mut Session, new: &[&Staged]) -> Result<HashMap<TraceId, Growth>, Error> {
    let mut added = BTreeMap::<TraceId, usize>::new();
    for Staged { fragment, .. } in new {
        *added.entry(fragment.trace_id).or_default() += fragment.span_ids().len();
    }
    let totals = sql("INSERT INTO traces (trace_id, spans, staged_at)
                      SELECT trace, added, {now} FROM {batch} WHERE true ORDER BY 1
                      ON CONFLICT (trace_id) DO UPDATE
                          SET spans = traces.spans + excluded.spans, staged_at = excluded.staged_at
                      RETURNING trace_id, spans")
    .column("trace", added.keys().copied())
    .column("added", added.values().copied())
    .all::<(TraceId, usize)>(session)
    .await?;
    Ok(totals.into_iter().map(|(trace, after)| (trace, Growth { before: after - added[&trace], after })).collect())
}

pub(crate) async fn mark_compiled(session: &mut Session, staged: &[Staged]) -> Result<(), Error> {
    for_each(session, "UPDATE fragments SET compiled = 1", staged.iter()).await
}

async fn for_each(session: &mut Session, action: &str, staged: impl Iterator<Item = &Staged>) -> Result<(), Error> {
    let (traces, digests): (Vec<_>, Vec<_>) = staged.map(|it| (it.fragment.trace_id, it.digest)).unzip();
    sql(format!("{action} WHERE (trace_id, digest) IN (SELECT trace, id FROM {{batch}})"))
        .column("trace", traces)
        .column("id", digests)
        .run(session)
        .await
}
