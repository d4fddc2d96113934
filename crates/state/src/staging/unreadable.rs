//! Traces with a row that cannot be read. They are kept, since a later release may have written it.

use std::collections::HashSet;
use std::time::Duration;

use glassbox_compiler::Fragment;
use glassbox_dbom::{SpanId, TraceId};

use crate::sql::{Field as _, Packed, sql};
use crate::{Error, Store};

const RETRY: Duration = Duration::from_mins(1);

impl Store {
    /// Finds those of `traces` that have an unreadable row, lists them as refused, and puts off compiling them.
    pub async fn set_aside_unreadable(&self, traces: Vec<TraceId>) -> Result<HashSet<TraceId>, Error> {
        let mut session = self.pool.transaction().await?;
        let rows = sql("WITH asked AS MATERIALIZED (SELECT trace FROM {batch})
                        SELECT trace_id, body FROM fragments WHERE trace_id IN (SELECT trace FROM asked)
                        UNION ALL SELECT trace_id, body FROM expired_traces WHERE trace_id IN (SELECT trace FROM asked)")
        .column("trace", traces)
        .all::<(TraceId, Vec<u8>)>(&mut session)
        .await?;
        let unreadable: HashSet<_> =
            rows.into_iter().filter_map(|(trace, body)| read(body).is_none().then_some(trace)).collect();
        sql("UPDATE fragments SET staged_at = {now} + $1 WHERE compiled = 0 AND trace_id IN (SELECT trace FROM {batch})")
            .bind(RETRY)
            .column("trace", unreadable.iter().copied())
            .run(&mut session)
            .await?;
        sql("INSERT INTO refusals (trace_id, span_id, code, message, recorded_at)
             SELECT trace, $1, 'UNREADABLE_ROW', 'a staged part of this trace cannot be read from the database', {now}
             FROM {batch} WHERE true ORDER BY 1 ON CONFLICT DO NOTHING")
        .bind(SpanId([0; 8]))
        .column("trace", unreadable.iter().copied())
        .run(&mut session)
        .await?;
        session.commit().await?;
        Ok(unreadable)
    }
}

pub(super) fn read(body: Vec<u8>) -> Option<Fragment> {
    Packed::decode(Some(body)).map(|Packed(fragment)| fragment)
}
