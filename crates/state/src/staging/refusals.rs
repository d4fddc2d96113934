//! The record of runs that got no receipt. One that names a run marks that run's decision unproven.

use glassbox_compiler::Refusal;
use glassbox_dbom::{Name, SpanId, TraceId};
use jiff::Timestamp;
use serde::Serialize;

use crate::sql::{Session, sql};
use crate::{Error, Store};

/// A refusal, as operators see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RecordedRefusal {
    /// When it was first made.
    pub recorded_at: Timestamp,
    /// The trace.
    pub trace_id: TraceId,
    /// The span at fault.
    pub span_id: SpanId,
    /// The run, if it is known.
    pub run_id: Option<Name>,
    /// The fault's code.
    pub code: String,
    /// The fault, in words.
    pub message: String,
}

impl Store {
    /// The latest refusals, newest first, of one trace or of all.
    pub async fn refusals(&self, trace: Option<TraceId>, limit: usize) -> Result<Vec<RecordedRefusal>, Error> {
        let condition = if trace.is_some() { "WHERE trace_id = $2" } else { "" };
        let rows = sql(format!(
            "SELECT recorded_at, trace_id, span_id, run_id, code, message FROM refusals {condition}
             ORDER BY recorded_at DESC LIMIT $1"
        ))
        .bind(limit)
        .bind(trace)
        .all(&mut self.pool.reader().await?)
        .await?;
        let refusal = |(recorded_at, trace_id, span_id, run_id, code, message)| RecordedRefusal {
            recorded_at,
            trace_id,
            span_id,
            run_id,
            code,
            message,
        };
        Ok(rows.into_iter().map(refusal).collect())
    }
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
