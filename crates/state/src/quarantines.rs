//! What a campaign holds, counted from its findings.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::{Assessment, CampaignId, Change, Reason, Settlement, Tally};
use glassbox_replay::QuarantineName;
use jiff::Timestamp;

use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Store};

/// A change and what it hit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Campaign {
    /// Its id.
    pub id: CampaignId,
    /// The change.
    pub change: Change,
    /// Its hold on each agent's decisions.
    pub quarantines: Vec<Quarantine>,
    /// Whether it reaches assets that were not followed.
    pub truncated: bool,
    /// Whether some receipts are yet to be assessed.
    pub assessing: bool,
    /// Whether the incident is yet to show the present counts.
    pub incident_pending: bool,
    /// Whether the incident has been verified in the catalog at least once.
    pub incident_raised: bool,
    /// Why the incident could not be written, while it is being retried.
    pub last_error: Option<String>,
}

/// One campaign's hold on one agent's decisions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quarantine {
    /// Its name.
    pub name: QuarantineName,
    /// The agent.
    pub agent: Name,
    /// Its decisions.
    pub tally: Tally,
    /// When its newest finding was recorded.
    pub as_of: Timestamp,
}

/// A decision that a quarantine still holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldDecision {
    /// Where to go on from, for the next page.
    pub cursor: i64,
    /// The run's current receipt.
    pub receipt: ReceiptId,
    /// The evidence that the campaign holds against it.
    pub matched: BTreeSet<Name>,
}

impl Campaign {
    /// All of its decisions.
    pub fn tally(&self) -> Tally {
        self.quarantines.iter().map(|quarantine| quarantine.tally).sum()
    }

    /// Whether every finding is settled and no more can come from the scan.
    pub fn is_settled(&self) -> bool {
        !self.assessing && self.tally().held() == 0
    }
}

impl Store {
    /// Each campaign that has findings, with a number that grows whenever its status may differ.
    pub async fn campaign_revisions(&self) -> Result<Vec<(CampaignId, i64)>, Error> {
        let statement = sql("SELECT subject, wanted + done + fence FROM obligations WHERE duty = $1");
        statement.bind(Duty::Incident).all(&mut self.pool.reader().await?).await
    }

    /// As [`Store::campaign_revisions`], for those whose number may have grown within the last `period`.
    pub async fn recent_campaign_revisions(&self, period: Duration) -> Result<Vec<(CampaignId, i64)>, Error> {
        // The duty is spelled out, since the index is on that condition.
        const REVISIONS: &str = "SELECT subject, wanted + done + fence FROM obligations WHERE duty = 'incident'";
        let statement = sql(format!("{REVISIONS} AND done < wanted UNION {REVISIONS} AND sealed_at >= {{now}} - $1"));
        statement.bind(period).all(&mut self.pool.reader().await?).await
    }

    /// A campaign's status.
    pub async fn campaign(&self, id: CampaignId) -> Result<Option<Campaign>, Error> {
        let session = &mut self.pool.reader().await?;
        let row = sql("SELECT seq, change, truncated FROM campaigns WHERE id = $1")
            .bind(id)
            .first::<(i64, _, i64)>(session)
            .await?;
        let Some((seq, Json(change), truncated)) = row else { return Ok(None) };
        // Before the counts: if the scan is seen to be over, the counts hold all that it found.
        let duties =
            sql("SELECT duty, done, wanted, last_error FROM obligations WHERE duty IN ($1, $2) AND subject = $3")
                .bind(Duty::Assessment)
                .bind(Duty::Incident)
                .bind(id)
                .all::<(Duty, i64, i64, Option<String>)>(session)
                .await?;
        let open = |wanted_duty| duties.iter().any(|(duty, done, wanted, _)| *duty == wanted_duty && done < wanted);
        Ok(Some(Campaign {
            id,
            change,
            quarantines: tally(session, seq, id).await?,
            truncated: truncated != 0,
            assessing: open(Duty::Assessment),
            incident_pending: open(Duty::Incident),
            incident_raised: duties.iter().any(|(duty, done, ..)| *duty == Duty::Incident && *done > 0),
            last_error: duties.into_iter().find_map(|(.., error)| error),
        }))
    }

    /// The campaign and agent of a quarantine.
    pub async fn quarantine(&self, name: &QuarantineName) -> Result<Option<(CampaignId, Name)>, Error> {
        let statement = sql("SELECT id, agent FROM quarantines JOIN campaigns ON seq = campaign WHERE name = $1");
        statement.bind(name.clone()).first(&mut self.pool.reader().await?).await
    }

    /// Up to `limit` of the decisions that a quarantine still holds, after the cursor `after`.
    pub async fn held(
        &self,
        campaign: CampaignId,
        agent: &Name,
        after: i64,
        limit: usize,
    ) -> Result<Vec<HeldDecision>, Error> {
        let rows = sql("WITH open AS NOT MATERIALIZED (
                            SELECT run, assessment FROM verdicts
                            WHERE campaign = (SELECT seq FROM campaigns WHERE id = $1) AND settlement = 'OPEN')
                        SELECT run, (SELECT receipt FROM runs WHERE seq = run), assessment FROM open WHERE run IN (
                            SELECT DISTINCT run FROM open WHERE run > $3 AND $2 = (SELECT agent FROM runs WHERE seq = run)
                            ORDER BY run LIMIT $4)")
        .bind(campaign)
        .bind(agent.clone())
        .bind(after)
        .bind(limit)
        .all::<(i64, ReceiptId, Json<Assessment>)>(&mut self.pool.reader().await?)
        .await?;
        let mut held = BTreeMap::new();
        for (cursor, receipt, Json(assessment)) in rows {
            let decision = held.entry(cursor).or_insert(HeldDecision { cursor, receipt, matched: BTreeSet::new() });
            decision.matched.extend(assessment.matched);
        }
        Ok(held.into_values().collect())
    }

    /// Whether the catalog lacks a successor or supersession that settles one of a campaign's findings.
    pub async fn settlements_unpublished(&self, campaign: CampaignId) -> Result<bool, Error> {
        let row = sql("SELECT s.run FROM verdicts f JOIN supersessions s ON s.run = f.run
                       WHERE f.campaign = (SELECT seq FROM campaigns WHERE id = $1) AND (
                           (SELECT done FROM obligations WHERE duty = $2 AND subject = s.id) = 0 OR
                           (SELECT done FROM obligations WHERE duty = $3 AND subject = s.successor) = 0)
                       LIMIT 1")
        .bind(campaign)
        .bind(Duty::Supersession)
        .bind(Duty::Receipt)
        .first::<(i64,)>(&mut self.pool.reader().await?)
        .await?;
        Ok(row.is_some())
    }
}

async fn tally(session: &mut Session, seq: i64, id: CampaignId) -> Result<Vec<Quarantine>, Error> {
    // One statement, so that the counts are those of the findings up to that time.
    let rows = sql("SELECT q.agent, as_of, reason, settlement, decisions FROM quarantines q
                    LEFT JOIN shares s ON s.campaign = q.campaign AND s.agent = q.agent WHERE q.campaign = $1")
    .bind(seq)
    .all::<(Name, Timestamp, Option<Reason>, Option<Settlement>, Option<u64>)>(session)
    .await?;
    let mut holds = BTreeMap::new();
    for (agent, as_of, reason, settlement, decisions) in rows {
        let empty = Quarantine { name: QuarantineName::of(id, &agent), agent, tally: Tally::default(), as_of };
        let hold = holds.entry(empty.agent.clone()).or_insert(empty);
        if let (Some(reason), Some(settlement), Some(decisions)) = (reason, settlement, decisions) {
            hold.tally.add(reason.state(), settlement, decisions);
        }
    }
    Ok(holds.into_values().collect())
}
