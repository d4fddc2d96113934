//! Changes and conditions. Every change is kept, since a receipt that it affects may yet arrive.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use glassbox_dbom::Digest;
use glassbox_materiality::{CLOCK_SKEW, CampaignId, Change, Ending, MAX_TARGETS, Reach, Route};
use jiff::Timestamp;

use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Store, audit, obligations};

/// The horizon of a condition that has not ended.
pub(crate) const UNENDED: i64 = i64::MAX;

impl Store {
    /// Makes changes and the ends of conditions durable. Giving one again changes nothing.
    pub async fn record_changes(&self, mut changes: Vec<Reach>, endings: &[Ending]) -> Result<(), Error> {
        if changes.is_empty() && endings.is_empty() {
            return Ok(());
        }
        let mut session = self.pool.barrier().await?;
        sql("INSERT INTO endings (source, asset, ended_at) SELECT source, asset, ended_at FROM {batch} WHERE true
             ON CONFLICT DO NOTHING")
        .column("source", endings.iter().map(|ending| &*ending.source))
        .column("asset", endings.iter().map(|ending| ending.asset.as_ref().map(asset_key).unwrap_or_default()))
        .column("ended_at", endings.iter().map(|ending| ending.at))
        .run(&mut session)
        .await?;

        changes.sort_by_key(|reach| reach.change.occurred_at);
        let (lasting, one_off): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|reach| reach.change.source().is_some());
        open(&mut session, &one_off).await?;
        let mut conditions: BTreeSet<_> =
            endings.iter().map(|ending| (ending.source.clone(), ending.asset.as_ref().map(asset_key))).collect();
        for mut reach in lasting {
            conditions
                .extend(reach.change.source().map(|source| (source.to_owned(), Some(asset_key(&reach.change.asset)))));
            if is_news(&mut session, &mut reach.change).await? {
                open(&mut session, &[reach]).await?;
            }
        }
        close_windows(&mut session, conditions).await?;
        session.commit().await
    }

    /// Whether a campaign has been recorded.
    pub async fn knows(&self, id: CampaignId) -> Result<bool, Error> {
        let row = sql("SELECT seq FROM campaigns WHERE id = $1")
            .bind(id)
            .first::<(i64,)>(&mut self.pool.reader().await?)
            .await?;
        Ok(row.is_some())
    }
}

/// Records the campaigns that are new, and owes the assessment of those that may have readers.
pub(crate) async fn open(session: &mut Session, reaches: &[Reach]) -> Result<(), Error> {
    let ids: Vec<_> = reaches.iter().map(|reach| reach.change.campaign()).collect();
    let new = sql("INSERT INTO campaigns (id, source, asset, occurred_at, change, truncated, recorded_at)
                   SELECT id, source, asset, occurred_at, change, truncated, {now} FROM {batch} WHERE true
                   ON CONFLICT DO NOTHING RETURNING id, seq")
    .column("id", ids.iter().copied())
    .column("source", reaches.iter().map(|reach| reach.change.source()))
    .column("asset", reaches.iter().map(|reach| asset_key(&reach.change.asset)))
    .column("occurred_at", reaches.iter().map(|reach| reach.change.occurred_at))
    .column("change", reaches.iter().map(|reach| Json(&reach.change)))
    .column("truncated", reaches.iter().map(|reach| i64::from(reach.truncated)))
    .all::<(CampaignId, i64)>(session)
    .await?;
    let mut new: HashMap<_, _> = new.into_iter().collect();
    let fresh: Vec<_> = ids.iter().zip(reaches).filter_map(|(id, reach)| Some((new.remove(id)?, *id, reach))).collect();

    let targets =
        fresh.iter().flat_map(|(seq, _, reach)| reach.targets().into_iter().enumerate().map(|target| (*seq, target)));
    let targets: Vec<_> = targets.collect();
    let read = sql("INSERT INTO targets (campaign, step, asset, horizon, body) SELECT campaign, step, asset, horizon, body FROM {batch}
                    RETURNING campaign, (SELECT min(run) FROM dependencies WHERE dependencies.asset = targets.asset)")
    .column("campaign", targets.iter().map(|(seq, _)| *seq))
    .column("step", targets.iter().map(|(_, (step, _))| *step))
    .column("asset", targets.iter().map(|(_, (_, target))| asset_key(&target.asset)))
    .column("horizon", targets.iter().map(|(_, (_, target))| target.until.map_or(UNENDED, Timestamp::as_millisecond)))
    .column("body", targets.iter().map(|(_, (_, target))| Json(target)))
    .all::<(i64, Option<i64>)>(session)
    .await?;

    let holds = targets.iter().filter(|(_, (_, target))| target.route == Route::Held).map(|(seq, _)| *seq);
    let relevant: BTreeSet<_> = read.into_iter().filter_map(|(seq, reader)| reader.map(|_| seq)).chain(holds).collect();
    let relevant: Vec<_> = fresh.iter().filter(|(seq, ..)| relevant.contains(seq)).collect();
    let subjects: Vec<_> = relevant.iter().map(|(_, id, _)| id.0).collect();
    obligations::request_once(session, Duty::Assessment, subjects, Duration::ZERO).await?;
    let step = |(_, id, reach): &&(i64, CampaignId, &Reach)| {
        let cut = if reach.truncated { format!("; its reach was cut at {MAX_TARGETS} assets") } else { String::new() };
        (id.to_string(), format!("{}: {}{cut}", reach.change.asset, reach.change.summary()))
    };
    audit::record_all(session, "CHANGE_RECORDED", relevant.iter().map(step).collect()).await
}

/// Whether a report starts a campaign. One failing assertion is one campaign, however often it runs.
async fn is_news(session: &mut Session, report: &mut Change) -> Result<bool, Error> {
    let (source, asset) = (report.source().unwrap_or_default().to_owned(), asset_key(&report.asset));
    let bounds = sql("SELECT
            (SELECT max(ended_at) FROM endings WHERE source = $1 AND asset IN ($2, $3) AND ended_at <= $4),
            (SELECT min(ended_at) FROM endings WHERE source = $1 AND asset IN ($2, $3) AND ended_at > $4)")
    .bind(&*source)
    .bind(asset.clone())
    .bind(Vec::<u8>::new())
    .bind(report.occurred_at)
    .first::<(Option<Timestamp>, Option<Timestamp>)>(session)
    .await?;
    let (last_end, next_end) = bounds.unwrap_or_default();
    report.last_passed(last_end);
    let known =
        sql("SELECT change FROM campaigns WHERE source = $1 AND asset = $2 AND occurred_at >= $3 AND occurred_at < $4")
            .bind(source)
            .bind(asset)
            .bind(last_end.unwrap_or(Timestamp::MIN))
            .bind(next_end.unwrap_or(Timestamp::MAX))
            .all::<(Json<Change>,)>(session)
            .await?;
    Ok(!known.iter().any(|(Json(change),)| change.covers(report)))
}

/// Ends each campaign of these conditions at the first ending after it. Reads that were held only
/// because the end was not yet known are then assessed again, so it does not matter which came first.
async fn close_windows(session: &mut Session, conditions: BTreeSet<(String, Option<Vec<u8>>)>) -> Result<(), Error> {
    let closed = sql("UPDATE targets SET horizon = ends.ended_at + $1
                      FROM (SELECT c.seq, (SELECT min(ended_at) FROM endings
                                           WHERE source = c.source AND asset IN (c.asset, $2) AND ended_at > c.occurred_at) AS ended_at
                            FROM {batch} CROSS JOIN campaigns c
                            WHERE c.source = batch.reporter AND c.asset = coalesce(batch.subject, c.asset)) AS ends
                      WHERE campaign = ends.seq AND ends.ended_at + $1 < horizon
                      RETURNING (SELECT id FROM campaigns WHERE seq = campaign)")
    .bind(CLOCK_SKEW.unsigned_abs())
    .bind(Vec::<u8>::new())
    .column("reporter", conditions.iter().map(|(source, _)| &**source))
    .column("subject", conditions.iter().map(|(_, asset)| asset.clone()))
    .all::<(CampaignId,)>(session)
    .await?;
    let with_findings = sql("SELECT subject FROM obligations WHERE duty = $1 AND subject IN (SELECT id FROM {batch})")
        .bind(Duty::Incident)
        .column("id", closed.into_iter().map(|(id,)| id))
        .all::<(Digest,)>(session)
        .await?;
    let subjects: Vec<_> = with_findings.into_iter().map(|(id,)| id).collect();
    let steps = subjects.iter().map(|id| (CampaignId(*id).to_string(), String::new())).collect();
    audit::record_all(session, "CONDITION_ENDED", steps).await?;
    obligations::restart(session, Duty::Assessment, subjects).await
}
