//! Assessing a campaign against the receipts that were there first.
//!
//! A receipt that comes later is assessed as it is registered, so the scan only has to cover those
//! that committed before the change did. Each page commits with its cursor, for whoever goes on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::Name;
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_materiality::{CampaignId, POLICY_VERSION, Reach, Reliance, Route, Settlement, Tally, Target, assess};
use jiff::Timestamp;

use crate::campaigns::UNENDED;
use crate::findings::{self, Hit, Reader};
use crate::obligations::Cursor;
use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Lease, Store, audit, obligations, uses};

const PREDICTION_PAGE: usize = 5000;

impl Store {
    /// Assesses the next `page` receipts of a leased campaign. Returns whether more may remain.
    pub async fn assess_page(&self, lease: &Lease, page: usize) -> Result<bool, Error> {
        let id = CampaignId(lease.subject);
        let mut session = self.pool.shared().await?;
        let Cursor { step, after } = obligations::hold(&mut session, lease).await?;
        let next = sql("SELECT seq, step, horizon, body FROM campaigns JOIN targets ON campaign = seq
                        WHERE id = $1 AND step >= $2 ORDER BY step LIMIT 1")
        .bind(id)
        .bind(step)
        .first::<(i64, i64, i64, Json<Target>)>(&mut session)
        .await?;
        let Some((seq, step, horizon, Json(target))) = next else {
            finish(&mut session, lease).await?;
            return session.commit().await.map(|()| false);
        };

        let ended = target.until.is_none() && horizon != UNENDED;
        let target = until(target, horizon);
        let readers = readers(&mut session, &target, after, page).await?;
        let last = readers.last().map(|reader| reader.run).filter(|_| readers.len() == page);
        let hits = readers.iter().map(|reader| reader.hit((seq, id), step, assess(&reader.reliance, id, &target)));
        let (hits, spared): (Vec<Hit>, Vec<Hit>) = hits.partition(|hit| hit.assessment.quarantines());
        if ended {
            findings::withdraw(&mut session, (seq, id), step, spared.iter().map(|hit| hit.run).collect()).await?;
        }
        findings::record(&mut session, hits).await?;
        let cursor = last.map_or(Cursor { step: step + 1, after: 0 }, |after| Cursor { step, after });
        obligations::advance(&mut session, lease, cursor).await?;
        session.commit().await.map(|()| true)
    }

    /// What a campaign would hold, by agent. Nothing is stored.
    pub async fn predict(&self, reach: &Reach) -> Result<BTreeMap<Name, Tally>, Error> {
        let session = &mut self.pool.reader().await?;
        let campaign = (0, reach.change.campaign());
        let mut worst = HashMap::new();
        for target in reach.targets() {
            let mut after = 0;
            while let page = readers(session, &target, after, PREDICTION_PAGE).await?
                && let Some(last) = page.last()
            {
                after = last.run;
                let mut hits: Vec<_> =
                    page.iter().map(|it| it.hit(campaign, 0, assess(&it.reliance, campaign.1, &target))).collect();
                while !hits.is_empty() {
                    hits.retain(|hit| {
                        let (state, is_new) = (hit.assessment.state(), !worst.contains_key(&hit.run));
                        if hit.assessment.quarantines() {
                            let (_, known) = worst.entry(hit.run).or_insert((hit.agent.clone(), state));
                            *known = state.max(*known);
                        }
                        is_new && hit.assessment.quarantines()
                    });
                    hits = uses::followers(session, hits.iter().map(|hit| (hit.campaign, hit.run)).collect()).await?;
                }
            }
        }
        let mut tallies = BTreeMap::<Name, Tally>::new();
        for (agent, state) in worst.into_values() {
            tallies.entry(agent).or_default().add(state, Settlement::Open, 1);
        }
        Ok(tallies)
    }
}

/// A stored target, with the end that its condition has come to since.
pub(crate) fn until(target: Target, horizon: i64) -> Target {
    Target { until: target.until.or(Timestamp::from_millisecond(horizon).ok()), ..target }
}

/// The next runs that rely on a target and have no successor.
async fn readers(session: &mut Session, target: &Target, after: i64, page: usize) -> Result<Vec<Reader>, Error> {
    if target.route != Route::Held {
        let rows = sql("SELECT run, revision, (SELECT agent FROM runs WHERE seq = d.run), reliance FROM dependencies d
                        WHERE asset = $1 AND run > $2 AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = d.run)
                        ORDER BY run LIMIT $3")
        .bind(asset_key(&target.asset))
        .bind(after)
        .bind(page)
        .all(session)
        .await?;
        return Ok(rows
            .into_iter()
            .map(|(run, revision, agent, Json(reliance))| Reader { run, revision, agent, reliance })
            .collect());
    }
    let statement = |held| {
        sql(format!(
            "SELECT seq, revision, agent, run_id, ended_at FROM runs
             WHERE {held} AND seq > $2 AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = seq) ORDER BY seq LIMIT $3"
        ))
    };
    let statement = match DecisionRef::of(&target.asset) {
        Some(DecisionRef::Receipt(id)) => statement("seq = (SELECT run FROM receipts WHERE id = $1)").bind(id),
        _ => statement("agent = $1").bind(subjects::agent_of(&target.asset)),
    };
    let rows = statement.bind(after).bind(page).all::<(i64, usize, Name, Name, Timestamp)>(session).await?;
    let reader = |(run, revision, agent, run_id, ended_at)| Reader {
        run,
        revision,
        agent,
        reliance: Reliance::on_itself(&run_id, ended_at, BTreeSet::new()),
    };
    Ok(rows.into_iter().map(reader).collect())
}

async fn finish(session: &mut Session, lease: &Lease) -> Result<(), Error> {
    obligations::advance(session, lease, Cursor::default()).await?;
    obligations::seal(session, std::slice::from_ref(lease)).await?;
    // An incident cannot resolve while its campaign is being assessed, so it is looked at again.
    let statement = sql("UPDATE obligations SET wanted = wanted + 1 WHERE duty = $1 AND subject = $2");
    statement.bind(Duty::Incident).bind(lease.subject).run(session).await?;
    audit::record(session, CampaignId(lease.subject).to_string(), "ASSESSED", POLICY_VERSION.to_owned()).await
}
