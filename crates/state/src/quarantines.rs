//! What a campaign holds, counted from its findings.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::{CampaignId, Change, Tally};
use glassbox_replay::QuarantineName;

use crate::findings::SEVERITIES;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Store, campaigns};

/// A change and what it hit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Campaign {
    /// Its id.
    pub id: CampaignId,
    /// The change.
    pub change: Change,
    /// Its hold on each agent's decisions.
    pub quarantines: Vec<Quarantine>,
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

    /// A campaign's status.
    pub async fn campaign(&self, id: CampaignId) -> Result<Option<Campaign>, Error> {
        let session = &mut self.pool.reader().await?;
        let Some((seq, change)) = campaigns::change(session, id).await? else { return Ok(None) };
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
        let rows = sql("SELECT f.run, runs.receipt, f.matched FROM findings f JOIN runs ON runs.seq = f.run
                        WHERE f.campaign = (SELECT seq FROM campaigns WHERE id = $1) AND runs.agent = $2 AND f.run > $3
                            AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = f.run)
                            AND NOT EXISTS (
                                SELECT 1 FROM findings WHERE campaign = f.campaign AND run = f.run AND revision > f.revision)
                        ORDER BY f.run LIMIT $4")
        .bind(campaign)
        .bind(agent.clone())
        .bind(after)
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(cursor, receipt, Json(matched))| HeldDecision { cursor, receipt, matched }).collect())
    }

    /// Whether the catalog lacks a successor or supersession that settles one of a campaign's findings.
    pub async fn settlements_unpublished(&self, campaign: CampaignId) -> Result<bool, Error> {
        let row = sql("SELECT s.run FROM findings f JOIN supersessions s ON s.run = f.run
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
    let rows = sql("SELECT agent, severity, count(*) FROM (
                        SELECT (SELECT agent FROM runs WHERE seq = f.run) AS agent,
                            CASE WHEN EXISTS (SELECT 1 FROM supersessions WHERE run = f.run) THEN $2
                                 ELSE max(severity) END AS severity
                        FROM findings f WHERE campaign = $1 GROUP BY f.run) AS decisions
                    GROUP BY agent, severity")
    .bind(seq)
    .bind(SEVERITIES.len() - 1)
    .all::<(Name, usize, u64)>(session)
    .await?;
    let mut tallies = BTreeMap::<Name, Tally>::new();
    for (agent, severity, count) in rows {
        tallies.entry(agent).or_default().add(*SEVERITIES.get(severity).ok_or(Error::Unreadable("severity"))?, count);
    }
    let quarantine = |(agent, tally)| Quarantine { name: QuarantineName::of(id, &agent), agent, tally };
    Ok(tallies.into_iter().map(quarantine).collect())
}
