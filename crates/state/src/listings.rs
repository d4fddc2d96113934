//! Pages of campaigns, recoveries and the audit trail, newest first. Each row comes with the cursor that follows it.

use glassbox_dbom::Name;
use glassbox_materiality::{CampaignId, Change};
use glassbox_replay::{Approval, ApprovalId, Supersession};
use jiff::Timestamp;

use crate::sql::{Json, sql};
use crate::{AuditRecord, Duty, Error, Store};

/// A campaign, without what it has hit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// Its id.
    pub id: CampaignId,
    /// The change.
    pub change: Change,
    /// When GlassBox learnt of it.
    pub recorded_at: Timestamp,
    /// Whether it reaches assets that were not followed.
    pub truncated: bool,
    /// Whether some receipts are yet to be assessed.
    pub assessing: bool,
}

/// An approval that was found to count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Authorization {
    /// The approval, as it was signed.
    pub approval: Approval,
    /// The campaign that its plan recovers from.
    pub campaign: CampaignId,
    /// When it was first found to count.
    pub authorized_at: Timestamp,
}

impl Store {
    /// The campaigns that have hit something, or only those that still hold something.
    pub async fn campaign_ids(
        &self,
        open: bool,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<(i64, CampaignId)>, Error> {
        let hit = if open { "shares WHERE settlement = 'OPEN' AND decisions > 0" } else { "quarantines WHERE true" };
        sql(format!(
            "SELECT seq, id FROM campaigns WHERE seq IN (
                 SELECT DISTINCT campaign FROM {hit} AND campaign > 0 AND campaign < $1 ORDER BY campaign DESC LIMIT $2)
             ORDER BY seq DESC"
        ))
        .bind(after.unwrap_or(i64::MAX))
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await
    }

    /// The campaigns with these ids, newest first.
    pub async fn campaigns(&self, ids: &[CampaignId]) -> Result<Vec<Listed>, Error> {
        let rows = sql("SELECT id, change, recorded_at, truncated,
                            (SELECT count(*) FROM obligations WHERE duty = $1 AND subject = id AND done < wanted)
                        FROM campaigns WHERE id IN (SELECT asked FROM {batch}) ORDER BY seq DESC")
        .bind(Duty::Assessment)
        .column("asked", ids.iter().copied())
        .all::<(_, _, _, i64, i64)>(&mut self.pool.reader().await?)
        .await?;
        let listed = |(id, Json(change), recorded_at, truncated, assessing)| Listed {
            id,
            change,
            recorded_at,
            truncated: truncated != 0,
            assessing: assessing != 0,
        };
        Ok(rows.into_iter().map(listed).collect())
    }

    /// The approvals that were authorized, for one campaign or for all. Each is its own cursor.
    pub async fn approval_ids(
        &self,
        campaign: Option<CampaignId>,
        after: Option<ApprovalId>,
        limit: usize,
    ) -> Result<Vec<ApprovalId>, Error> {
        let wanted = campaign.map_or("true", |_| "campaign = $1");
        let older =
            after.map_or("true", |_| "(authorized_at, id) < ((SELECT authorized_at FROM approvals WHERE id = $2), $2)");
        let statement = sql(format!(
            "SELECT id FROM approvals WHERE {wanted} AND {older} ORDER BY authorized_at DESC, id DESC LIMIT $3"
        ));
        let rows = statement.bind(campaign).bind(after).bind(limit).all(&mut self.pool.reader().await?).await?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// An approval that was authorized, whatever has become of it.
    pub async fn authorization(&self, id: ApprovalId) -> Result<Option<Authorization>, Error> {
        let statement = sql("SELECT body, campaign, authorized_at FROM approvals WHERE id = $1").bind(id);
        let row = statement.first(&mut self.pool.reader().await?).await?;
        Ok(row.map(|(Json(approval), campaign, authorized_at)| Authorization { approval, campaign, authorized_at }))
    }

    /// The supersessions that were made under an approval, each with its source's run.
    pub async fn supersessions_under(
        &self,
        approval: ApprovalId,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<(i64, (Name, Supersession))>, Error> {
        let rows = sql("SELECT run, (SELECT run_id FROM runs WHERE seq = run), body FROM supersessions
                        WHERE approval = $1 AND run < $2 ORDER BY run DESC LIMIT $3")
        .bind(approval)
        .bind(after.unwrap_or(i64::MAX))
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(run, run_id, Json(link))| (run, (run_id, link))).collect())
    }

    /// The audit trail of one subject, or of all. Each step comes with its subject.
    pub async fn audit_page(
        &self,
        subject: Option<&str>,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<(i64, (String, AuditRecord))>, Error> {
        let wanted = subject.map_or("true", |_| "subject = $1");
        let rows = sql(format!(
            "SELECT seq, subject, event, detail, recorded_at FROM audit WHERE {wanted} AND seq < $2 ORDER BY seq DESC LIMIT $3"
        ))
        .bind(subject)
        .bind(after.unwrap_or(i64::MAX))
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        let step =
            |(seq, subject, event, detail, recorded_at)| (seq, (subject, AuditRecord { event, detail, recorded_at }));
        Ok(rows.into_iter().map(step).collect())
    }
}
