//! Changes and conditions. Every change is kept, since a receipt that it affects may yet arrive.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use glassbox_materiality::{CampaignId, Change, Ending, Reach, Route};

use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Store, audit, conditions, obligations, targets};

impl Store {
    /// Makes changes and the ends of conditions durable. Giving one again changes nothing.
    pub async fn record_changes(&self, changes: Vec<Reach>, endings: &[Ending]) -> Result<(), Error> {
        if changes.is_empty() && endings.is_empty() {
            return Ok(());
        }
        let (lasting, mut one_off): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|reach| reach.change.source().is_some());
        one_off.sort_by_key(|reach| reach.change.occurred_at);
        let mut session = self.pool.barrier().await?;
        open(&mut session, &one_off).await?;
        let mut touched = conditions::end(&mut session, endings).await?;
        conditions::admit(&mut session, lasting, &mut touched).await?;
        conditions::settle(&mut session, touched).await?;
        session.commit().await
    }

    /// Makes `endings` durable, and those of `changes` that start no campaign. Returns the others, whose
    /// reach has to be found before they can be recorded.
    pub async fn sift_changes(&self, changes: Vec<Change>, endings: &[Ending]) -> Result<Vec<Change>, Error> {
        let (mut lasting, mut news): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| it.source().is_some());
        if !news.is_empty() {
            let known = sql("SELECT id FROM campaigns WHERE id IN (SELECT wanted FROM {batch})")
                .column("wanted", news.iter().map(Change::campaign))
                .all::<(CampaignId,)>(&mut self.pool.reader().await?)
                .await?;
            let known = BTreeSet::from_iter(known);
            news.retain(|change| !known.contains(&(change.campaign(),)));
        }
        if !lasting.is_empty() || !endings.is_empty() {
            let mut session = self.pool.barrier().await?;
            let mut touched = conditions::end(&mut session, endings).await?;
            let unfiled = conditions::file(&mut session, &Vec::from_iter(&lasting), &mut touched).await?;
            let mut unfiled = unfiled.iter();
            lasting.retain(|_| unfiled.next().is_some_and(Option::is_some));
            conditions::settle(&mut session, touched).await?;
            session.commit().await?;
        }
        Ok([news, lasting].concat())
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
    .column("horizon", targets.iter().map(|(_, (_, target))| targets::horizon(&target.span)))
    .column("body", targets.iter().map(|(_, (_, target))| Json(target)))
    .all::<(i64, Option<i64>)>(session)
    .await?;

    let holds = targets.iter().filter(|(_, (_, target))| target.route == Route::Held).map(|(seq, _)| *seq);
    let relevant: BTreeSet<_> = read.into_iter().filter_map(|(seq, reader)| reader.map(|_| seq)).chain(holds).collect();
    let relevant: Vec<_> = fresh.iter().filter(|(seq, ..)| relevant.contains(seq)).collect();
    let subjects: Vec<_> = relevant.iter().map(|(_, id, _)| id.0).collect();
    obligations::request_once(session, Duty::Assessment, subjects, Duration::ZERO).await?;
    let step = |(_, id, reach): &&(i64, CampaignId, &Reach)| {
        let cut = if reach.truncated { "; some of its lineage was not followed" } else { "" };
        (id.to_string(), format!("{}: {}{cut}", reach.change.asset, reach.change.summary()))
    };
    audit::record_all(session, "CHANGE_RECORDED", relevant.iter().map(step).collect()).await
}
