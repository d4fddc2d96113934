//! Counts by the hour, so that a chart of a month costs the same however many decisions it shows.

use glassbox_dbom::Receipt;
use jiff::Timestamp;

use crate::sql::{Session, sql};
use crate::{Error, Store};

const HOUR: i64 = 3_600_000;

/// Registrations that run side by side should seldom wait for the same row.
const SHARDS: i64 = 16;

/// What is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Series {
    /// Runs, by when they ended.
    Decided,
    /// Decisions that went into quarantine.
    Held,
    /// Decisions that left it with a successor.
    Recovered,
}

const ADD: &str = "ON CONFLICT (hour, series, shard) DO UPDATE SET decisions = activity.decisions + excluded.decisions";

impl Store {
    /// The counts of each hour that begins at or after `since`, and before `until`.
    pub async fn activity(&self, since: Timestamp, until: Timestamp) -> Result<Vec<(Timestamp, Series, u64)>, Error> {
        sql("SELECT hour, series, CAST(sum(decisions) AS bigint) FROM activity WHERE hour >= $1 AND hour < $2
             GROUP BY hour, series")
        .bind(since)
        .bind(until)
        .all(&mut self.pool.reader().await?)
        .await
    }
}

/// Counts decisions by their first receipts.
pub(crate) async fn count_decided(session: &mut Session, receipts: Vec<&Receipt>) -> Result<(), Error> {
    sql(format!(
        "INSERT INTO activity (hour, series, shard, decisions) SELECT hour, $1, $2, count(*) FROM {{batch}}
         WHERE true GROUP BY hour ORDER BY hour {ADD}"
    ))
    .bind(Series::Decided)
    .bind(receipts.first().map(|receipt| i64::from(receipt.id().0.0[0]) % SHARDS))
    .column("hour", receipts.iter().map(|it| it.payload().run.time().as_millisecond().div_euclid(HOUR) * HOUR))
    .run(session)
    .await
}

/// Counts one decision in the present hour for each of `events`.
pub(crate) async fn count_now(session: &mut Session, events: Vec<Series>) -> Result<(), Error> {
    sql(format!(
        "INSERT INTO activity (hour, series, shard, decisions)
         SELECT {{now}} / {HOUR} * {HOUR}, series, 0, count(*) FROM {{batch}} WHERE true GROUP BY series ORDER BY series {ADD}"
    ))
    .column("series", events)
    .run(session)
    .await
}
