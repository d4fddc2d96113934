//! Traces that have gone quiet: looking at them, and letting them go.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use glassbox_compiler::{Fragment, Refusal, assemble};
use glassbox_dbom::TraceId;
use jiff::Timestamp;

use super::{record_refusals, unreadable};
use crate::sql::{Packed, sql};
use crate::{Error, Store};

/// A staged trace that has had no new span for a while.
#[derive(Debug)]
pub struct QuietTrace {
    /// The trace.
    pub id: TraceId,
    /// When its last span came.
    pub since: Timestamp,
    spans: usize,
    fragments: Vec<Fragment>,
}

impl QuietTrace {
    /// The work in it whose run has not ended.
    pub fn unfinished(&self) -> Vec<Refusal> {
        assemble(&self.fragments).unfinished
    }
}

impl Store {
    /// Compiled traces that have had nothing new for `age`, quietest first, going on from `after`.
    /// One with an unreadable row is left out, and so never expires.
    pub async fn quiet_traces(
        &self,
        age: Duration,
        after: Option<&QuietTrace>,
        limit: usize,
    ) -> Result<Vec<QuietTrace>, Error> {
        let session = &mut self.pool.reader().await?;
        let traces = sql("SELECT trace_id, staged_at, spans FROM traces
                          WHERE staged_at <= {now} - $1 AND (staged_at, trace_id) > ($2, $3)
                          AND NOT EXISTS (SELECT 1 FROM fragments WHERE trace_id = traces.trace_id AND compiled = 0)
                          ORDER BY staged_at, trace_id LIMIT $4")
        .bind(age)
        .bind(after.map_or(Timestamp::UNIX_EPOCH, |trace| trace.since))
        .bind(after.map_or(TraceId([0; 16]), |trace| trace.id))
        .bind(limit)
        .all::<(TraceId, _, _)>(session)
        .await?;
        let bodies = sql("WITH quiet AS MATERIALIZED (SELECT trace FROM {batch})
                          SELECT trace_id, body FROM expired_traces WHERE trace_id IN (SELECT trace FROM quiet)
                          UNION ALL SELECT trace_id, body FROM fragments WHERE trace_id IN (SELECT trace FROM quiet)")
        .column("trace", traces.iter().map(|(id, ..)| *id))
        .all::<(TraceId, Vec<u8>)>(session)
        .await?;
        let mut fragments = HashMap::<TraceId, Vec<Fragment>>::new();
        let mut damaged = HashSet::new();
        for (trace, body) in bodies {
            match unreadable::read(body) {
                Some(fragment) => fragments.entry(trace).or_default().push(fragment),
                None => drop(damaged.insert(trace)),
            }
        }
        let trace =
            |(id, since, spans)| QuietTrace { id, since, spans, fragments: fragments.remove(&id).unwrap_or_default() };
        Ok(traces.into_iter().filter(|(id, ..)| !damaged.contains(id)).map(trace).collect())
    }

    /// Forgets all but the ids of these traces' spans, and records and returns the work that never finished.
    /// A trace that has grown since it was read is left alone.
    pub async fn expire(&self, quiet: &[QuietTrace]) -> Result<Vec<Refusal>, Error> {
        let mut session = self.pool.transaction().await?;
        let gone =
            sql("DELETE FROM traces WHERE (trace_id, spans) IN (SELECT trace, seen FROM {batch}) RETURNING trace_id")
                .column("trace", quiet.iter().map(|trace| trace.id))
                .column("seen", quiet.iter().map(|trace| trace.spans))
                .all(&mut session)
                .await?;
        let gone: HashSet<TraceId> = gone.into_iter().map(|(id,)| id).collect();
        for table in ["fragments", "fragment_keys"] {
            let statement = sql(format!("DELETE FROM {table} WHERE trace_id IN (SELECT trace FROM {{batch}})"));
            statement.column("trace", gone.iter().copied()).run(&mut session).await?;
        }

        let gone: Vec<_> = quiet.iter().filter(|trace| gone.contains(&trace.id)).collect();
        let remains: Vec<_> = gone.iter().filter_map(|trace| Fragment::remains(&trace.fragments)).collect();
        sql("INSERT INTO expired_traces (trace_id, body) SELECT trace, remains FROM {batch} WHERE true
             ON CONFLICT (trace_id) DO UPDATE SET body = excluded.body")
        .column("trace", remains.iter().map(|fragment| fragment.trace_id))
        .column("remains", remains.iter().map(Packed))
        .run(&mut session)
        .await?;
        let unfinished: Vec<_> = gone.iter().flat_map(|trace| trace.unfinished()).collect();
        record_refusals(&mut session, &unfinished).await?;
        session.commit().await?;
        Ok(unfinished)
    }
}
