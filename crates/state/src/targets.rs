//! The assets that campaigns reach, each with its span as it is now known.

use std::collections::{BTreeSet, HashMap};

use glassbox_materiality::{Span, Target};
use jiff::Timestamp;

use crate::Error;
use crate::sql::{Json, Session, sql};

/// The horizon of a condition that has not ended.
pub(crate) const UNENDED: i64 = i64::MAX;

/// A target from its row.
pub(crate) fn current(Json(target): Json<Target>, moved: Option<Json<Span>>) -> Target {
    Target { span: moved.map_or(target.span, |Json(span)| span), ..target }
}

/// The end of a span, as it is indexed.
pub(crate) fn horizon(span: &Span) -> i64 {
    span.until.map_or(UNENDED, Timestamp::as_millisecond)
}

/// The present span of each campaign. All of its targets have the same.
pub(crate) async fn spans(session: &mut Session, campaigns: BTreeSet<i64>) -> Result<HashMap<i64, Span>, Error> {
    let rows = sql("SELECT campaign, body, span FROM targets WHERE campaign IN (SELECT seq FROM {batch}) AND step = 0")
        .column("seq", campaigns)
        .all(session)
        .await?;
    Ok(rows.into_iter().map(|(seq, body, moved)| (seq, current(body, moved).span)).collect())
}

/// Gives campaigns new spans.
pub(crate) async fn move_spans(session: &mut Session, spans: &[(i64, Span)]) -> Result<(), Error> {
    sql("UPDATE targets SET span = batch.moved, horizon = batch.ends FROM {batch} WHERE campaign = batch.seq")
        .column("seq", spans.iter().map(|(seq, _)| *seq))
        .column("moved", spans.iter().map(|(_, span)| Json(span)))
        .column("ends", spans.iter().map(|(_, span)| horizon(span)))
        .run(session)
        .await
}

/// The targets of a campaign, as they were recorded.
pub(crate) async fn of(session: &mut Session, campaign: i64) -> Result<Vec<Target>, Error> {
    let rows = sql("SELECT body FROM targets WHERE campaign = $1").bind(campaign).all(session).await?;
    Ok(rows.into_iter().map(|(Json(target),)| target).collect())
}
