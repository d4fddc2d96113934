//! Changes, and their assessment against the receipts that were there first.
//!
//! Every change is kept. A receipt that comes later is assessed as it is registered, so the scan
//! here only has to cover those that committed before the change did.

use std::time::Duration;

use glassbox_dbom::Name;
use glassbox_materiality::{CampaignId, Change, POLICY_VERSION, Reliance, assess};

use crate::findings::{self, Hit};
use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Lease, Store, audit, obligations};

impl Store {
    /// Makes changes durable. Returns how many were new; a redelivered one changes nothing.
    pub async fn record_changes(&self, changes: &[Change]) -> Result<usize, Error> {
        if changes.is_empty() {
            return Ok(0);
        }
        let statement = sql("INSERT INTO campaigns (id, asset, horizon, change, recorded_at)
                             SELECT id, asset, horizon, change, {now} FROM {batch} WHERE true
                             ON CONFLICT DO NOTHING
                             RETURNING id, (SELECT min(run) FROM dependencies WHERE dependencies.asset = campaigns.asset)")
        .column("id", changes.iter().map(Change::campaign))
        .column("asset", changes.iter().map(|change| asset_key(&change.asset)))
        .column("horizon", changes.iter().map(Change::horizon))
        .column("change", changes.iter().map(Json));

        let mut session = self.pool.barrier().await?;
        let new = statement.all::<(CampaignId, Option<i64>)>(&mut session).await?;
        let relied_on: Vec<_> = new.iter().filter(|(_, reader)| reader.is_some()).map(|(id, _)| *id).collect();
        let subjects: Vec<_> = relied_on.iter().map(|id| id.0).collect();
        obligations::request_once(&mut session, Duty::Assessment, subjects, Duration::ZERO).await?;
        let steps = relied_on.iter().map(|id| (id.to_string(), String::new())).collect();
        audit::record_all(&mut session, "CHANGE_RECORDED", steps).await?;
        session.commit().await?;
        Ok(new.len())
    }

    /// Assesses the next `page` receipts of a leased campaign. Returns whether more remain.
    pub async fn assess_page(&self, lease: &Lease, page: usize) -> Result<bool, Error> {
        let id = CampaignId(lease.subject);
        let mut session = self.pool.shared().await?;
        let after = obligations::hold(&mut session, lease).await?;
        let (seq, change) = change(&mut session, id).await?.ok_or(Error::Unreadable("campaign"))?;
        let rows = sql("SELECT run, revision, (SELECT agent FROM runs WHERE seq = run), reliance FROM dependencies
                        WHERE asset = $1 AND run > $2 ORDER BY run LIMIT $3")
        .bind(asset_key(&change.asset))
        .bind(after)
        .bind(page)
        .all::<(i64, usize, Name, Json<Reliance>)>(&mut session)
        .await?;

        let next = rows.last().map(|(run, ..)| *run).filter(|_| rows.len() == page);
        let hit = |(run, revision, agent, Json(reliance))| Hit {
            campaign: (seq, id),
            run,
            revision,
            agent,
            assessment: assess(&reliance, id, &change),
        };
        findings::record(&mut session, rows.into_iter().map(hit).collect()).await?;
        match next {
            Some(run) => obligations::advance(&mut session, lease, run).await?,
            None => finish(&mut session, lease).await?,
        }
        session.commit().await?;
        Ok(next.is_some())
    }
}

async fn finish(session: &mut Session, lease: &Lease) -> Result<(), Error> {
    obligations::seal(session, std::slice::from_ref(lease)).await?;
    // An incident cannot resolve while its campaign is being assessed, so it is looked at again.
    let statement = sql("UPDATE obligations SET wanted = wanted + 1 WHERE duty = $1 AND subject = $2");
    statement.bind(Duty::Incident).bind(lease.subject).run(session).await?;
    audit::record(session, CampaignId(lease.subject).to_string(), "ASSESSED", POLICY_VERSION.to_owned()).await
}

pub(crate) async fn change(session: &mut Session, id: CampaignId) -> Result<Option<(i64, Change)>, Error> {
    let row = sql("SELECT seq, change FROM campaigns WHERE id = $1").bind(id).first(session).await?;
    Ok(row.map(|(seq, Json(change))| (seq, change)))
}
