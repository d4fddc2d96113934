//! Plans and the approvals of them. An approval is remembered by its content, so applying it again
//! neither runs it twice nor undoes a revocation.

use std::collections::HashMap;
use std::time::Duration;

use glassbox_replay::{Approval, ApprovalId, Authorized, Bundle, BundleId, End, Plan, PlanId};

use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, Store, audit, obligations};

impl Store {
    /// Stores a plan with its bundles. Nothing runs.
    pub async fn save_plan(&self, plan: &Plan, bundles: &[Bundle]) -> Result<(), Error> {
        let id = plan.id();
        let mut session = self.pool.transaction().await?;
        sql("INSERT INTO bundles (id, body) SELECT id, body FROM {batch} WHERE true ORDER BY 1 ON CONFLICT DO NOTHING")
            .column("id", bundles.iter().map(Bundle::id))
            .column("body", bundles.iter().map(Json))
            .run(&mut session)
            .await?;
        let statement = sql("INSERT INTO plans (id, body, home) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        statement.bind(id).bind(Json(plan)).bind(self.home(&mut session).await?).run(&mut session).await?;
        let detail = format!("{id}: {} decisions of {}", plan.decisions(), plan.agent);
        audit::record(&mut session, plan.campaign.to_string(), "PLANNED", detail).await?;
        session.commit().await
    }

    /// A stored plan. The caller compares it with what was signed.
    pub async fn plan(&self, id: PlanId) -> Result<Option<Plan>, Error> {
        let row = sql("SELECT body FROM plans WHERE id = $1").bind(id).first(&mut self.pool.reader().await?).await?;
        Ok(row.map(|(Json(plan),)| plan))
    }

    /// Stored bundles, by the ids that their content has. A row that was tampered with is not found.
    pub async fn bundles(&self, ids: &[BundleId]) -> Result<HashMap<BundleId, Bundle>, Error> {
        let rows = sql("SELECT body FROM bundles WHERE id IN (SELECT wanted FROM {batch})")
            .column("wanted", ids.iter().copied())
            .all::<(Json<Bundle>,)>(&mut self.pool.reader().await?)
            .await?;
        Ok(rows.into_iter().map(|(Json(bundle),)| (bundle.id(), bundle)).collect())
    }

    /// Records a checked approval, and owes the run of its plan.
    pub async fn authorize(&self, approval: &Approval, authorized: &Authorized) -> Result<(), Error> {
        let (id, plan) = (authorized.id(), authorized.plan());
        let mut session = self.pool.transaction().await?;
        sql("INSERT INTO approvals (id, campaign, decisions, body, authorized_at) VALUES ($1, $2, $3, $4, {now})
             ON CONFLICT DO NOTHING")
        .bind(id)
        .bind(plan.campaign)
        .bind(plan.decisions())
        .bind(Json(approval))
        .run(&mut session)
        .await?;
        if !obligations::request_once(&mut session, Duty::Replay, [id.0], Duration::ZERO).await?.is_empty() {
            let detail = format!("{} by {}", approval.statement.plan, authorized.approvers().join(", "));
            audit::record(&mut session, id.to_string(), "AUTHORIZED", detail).await?;
        }
        session.commit().await
    }

    /// An approval as it was authorized, unless it has ended.
    pub async fn live_approval(&self, id: ApprovalId) -> Result<Option<Approval>, Error> {
        let row = sql("SELECT body FROM approvals
                       WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM approval_ends WHERE approval = $1)")
        .bind(id)
        .first(&mut self.pool.reader().await?)
        .await?;
        Ok(row.map(|(Json(approval),)| approval))
    }

    /// Ends an approval for good, even one that has not been seen yet. The first end stands.
    pub async fn end_approval(&self, id: ApprovalId, end: End) -> Result<(), Error> {
        // A barrier, so that no successor commits after this returns.
        let mut session = self.pool.barrier().await?;
        let new = sql("INSERT INTO approval_ends (approval, reason, ended_at) VALUES ($1, $2, {now})
                       ON CONFLICT DO NOTHING RETURNING approval")
        .bind(id)
        .bind(end)
        .first::<(ApprovalId,)>(&mut session)
        .await?;
        if new.is_some() {
            audit::record(&mut session, id.to_string(), &end.to_string().to_uppercase(), String::new()).await?;
        }
        session.commit().await
    }
}

pub(crate) async fn end(session: &mut Session, id: ApprovalId) -> Result<Option<End>, Error> {
    let row = sql("SELECT reason FROM approval_ends WHERE approval = $1").bind(id).first(session).await?;
    Ok(row.map(|(end,)| end))
}
