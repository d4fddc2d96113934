//! Assessing a campaign against the receipts that were there first.
//!
//! A receipt that comes later is assessed as it is registered, so the scan only has to cover those
//! that committed before the change did. Each page commits with its cursor, for whoever goes on.
//! When a campaign's span moves it is scanned again, and this time its verdicts replace the old ones.

use std::collections::BTreeSet;

use glassbox_dbom::Name;
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_materiality::{CampaignId, POLICY_VERSION, Reliance, Route, Span, Target, assess};
use jiff::Timestamp;

use crate::findings::{self, CampaignKey, Ledger, Reader};
use crate::obligations::Cursor;
use crate::receipts::asset_key;
use crate::sql::{Json, Packed, Session, sql};
use crate::{Duty, Error, Lease, Store, audit, obligations, targets, uses};

/// The runs that a verdict on one target has to be given on.
pub(crate) struct Scan {
    pub target: Target,
    /// If the span has moved: the campaign, and the earliest read that it can ever have held.
    pub revising: Option<(i64, Option<Timestamp>)>,
}

impl Store {
    /// Assesses the next `page` receipts of a leased campaign. Returns whether more may remain.
    pub async fn assess_page(&self, lease: &Lease, page: usize) -> Result<bool, Error> {
        let id = CampaignId(lease.subject);
        let mut session = self.pool.shared().await?;
        let Cursor { step, after } = obligations::hold(&mut session, lease).await?;
        // Past the last step this gives the last target again.
        let row = sql("SELECT seq, step, body, span FROM campaigns JOIN targets ON campaign = seq
                       WHERE id = $1 AND step <= $2 ORDER BY step DESC LIMIT 1")
        .bind(id)
        .bind(step)
        .first::<(i64, i64, Json<Target>, Option<Json<Span>>)>(&mut session)
        .await?;
        let (seq, found, body, moved) = row.ok_or(Error::Unreadable("campaign"))?;
        let revising = moved.is_some().then_some((seq, body.0.span.since));
        if found < step {
            if revising.is_some() {
                prune(&mut session, (seq, id)).await?;
            }
            finish(&mut session, lease).await?;
            return session.commit().await.map(|()| false);
        }

        let scan = Scan { target: targets::current(body, moved), revising };
        let readers = scan.readers(&mut session, after, page).await?;
        let last = readers.last().map(|reader| reader.run).filter(|_| readers.len() == page);
        let hits = readers.iter().map(|it| it.hit((seq, id), step, assess(&it.reliance, id, &scan.target))).collect();
        if revising.is_some() && !readers.is_empty() {
            let mut ledger = Ledger::open(&mut session).await?;
            ledger.revise(&mut session, (seq, id), hits).await?;
            ledger.close(&mut session).await?;
        } else {
            findings::record(&mut session, hits).await?;
        }
        let cursor = last.map_or(Cursor { step: step + 1, after: 0 }, |after| Cursor { step, after });
        obligations::advance(&mut session, lease, cursor).await?;
        session.commit().await.map(|()| true)
    }
}

impl Scan {
    /// The next runs that have no successor and may fall in the span, or that have a finding to revise.
    pub async fn readers(&self, session: &mut Session, mut after: i64, page: usize) -> Result<Vec<Reader>, Error> {
        let (asset, span) = (asset_key(&self.target.asset), self.target.span);
        if self.target.route == Route::Held {
            return self.held(session, after, page).await;
        }
        if let (0, Some(since)) = (after, self.revising.map_or(span.since, |(_, since)| since)) {
            // The sum keeps the planner from walking the runs in order until it meets a recent one.
            let statement = sql("SELECT min(run + 0) FROM dependencies WHERE asset = $1 AND last_read >= $2");
            let first = statement.bind(asset.clone()).bind(since).first::<(Option<i64>,)>(session).await?;
            let Some((Some(first),)) = first else { return Ok(Vec::new()) };
            after = first - 1;
        }
        let revisable = self
            .revising
            .map_or("", |_| "OR (SELECT run FROM findings WHERE campaign = $6 AND run = d.run LIMIT 1) IS NOT NULL");
        let rows = sql(format!(
            "SELECT run, revision, (SELECT agent FROM runs WHERE seq = d.run), reliance FROM dependencies d
             WHERE asset = $1 AND run > $2 AND (last_read + 0 >= $4 AND first_read <= $5
                 AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = d.run) {revisable})
             ORDER BY run LIMIT $3"
        ))
        .bind(asset)
        .bind(after)
        .bind(page)
        .bind(span.since.unwrap_or(Timestamp::MIN))
        .bind(targets::horizon(&span))
        .bind(self.revising.map(|(campaign, _)| campaign))
        .all(session)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(run, revision, agent, Packed(reliance))| Reader { run, revision, agent, reliance })
            .collect())
    }

    async fn held(&self, session: &mut Session, after: i64, page: usize) -> Result<Vec<Reader>, Error> {
        let statement = |held| {
            sql(format!(
                "SELECT seq, revision, agent, run_id, ended_at FROM runs
                 WHERE {held} AND seq > $2 AND ended_at BETWEEN $4 AND $5
                     AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = seq) ORDER BY seq LIMIT $3"
            ))
        };
        let Target { asset, span, .. } = &self.target;
        let statement = match DecisionRef::of(asset) {
            Some(DecisionRef::Receipt(id)) => statement("seq = (SELECT run FROM receipts WHERE id = $1)").bind(id),
            _ => statement("agent = $1").bind(subjects::agent_of(asset)),
        };
        let statement =
            statement.bind(after).bind(page).bind(span.since.unwrap_or(Timestamp::MIN)).bind(targets::horizon(span));
        let reader = |(run, revision, agent, run_id, ended_at): (_, _, _, Name, _)| Reader {
            run,
            revision,
            agent,
            reliance: Reliance::on_itself(&run_id, ended_at, BTreeSet::new()),
        };
        Ok(statement.all(session).await?.into_iter().map(reader).collect())
    }
}

/// Frees the decisions that were held only on account of one that the new span has freed.
async fn prune(session: &mut Session, campaign: CampaignKey) -> Result<(), Error> {
    let mut ledger = Ledger::open(session).await?;
    let unfounded = uses::unfounded(session, campaign.0).await?;
    ledger.withdraw(session, campaign, &unfounded).await?;
    ledger.close(session).await
}

async fn finish(session: &mut Session, lease: &Lease) -> Result<(), Error> {
    obligations::advance(session, lease, Cursor::default()).await?;
    obligations::seal(session, std::slice::from_ref(lease)).await?;
    // An incident cannot resolve while its campaign is being assessed, so it is looked at again.
    let statement = sql("UPDATE obligations SET wanted = wanted + 1 WHERE duty = $1 AND subject = $2");
    statement.bind(Duty::Incident).bind(lease.subject).run(session).await?;
    audit::record(session, CampaignId(lease.subject).to_string(), "ASSESSED", POLICY_VERSION.to_owned()).await
}
