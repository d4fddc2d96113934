//! The `ReplayApproval` reconciler. It hands the approval to the database; a worker runs the plan.

use glassbox_control::admit;
use glassbox_crds::{Health, Observation, RecoveryDetail, ReplayApproval, Status};
use glassbox_replay::{ApprovalId, Progress, Stage, Statement};
use glassbox_state::Store;

use crate::driver::Observed;
use crate::{Context, Error};

impl Observed for ReplayApproval {
    type Detail = RecoveryDetail;

    fn status(&self) -> Option<&Status<RecoveryDetail>> {
        self.status.as_ref()
    }

    async fn observe(&self, context: &Context) -> Result<Observation<RecoveryDetail>, Error> {
        let approval = match self.spec.approval() {
            Ok(approval) => approval,
            Err(invalid) => return Ok(Observation::refused("InvalidSpec", invalid.to_string())),
        };
        notice_restore(self, &approval.statement, context.store()).await?;
        Ok(match admit(context.store(), &context.authority, &approval, self.spec.revoked).await? {
            Ok(progress) => observation(approval.statement.id(), &progress),
            Err(denial) => Observation::refused((&denial).into(), denial.to_string()),
        })
    }
}

/// A physical restore looks to the database like a standby's promotion. But a status remembers what came after the backup.
async fn notice_restore(object: &ReplayApproval, statement: &Statement, store: &Store) -> Result<(), Error> {
    let (id, ours) = (statement.id(), statement.installation == *store.installation());
    if let Some(status) = object.status.as_ref().filter(|_| ours)
        && status.is_ahead_of(store.recovery(id).await?.as_ref())
        && !store.predates_restore(statement.plan).await?
    {
        tracing::warn!(approval = %id, "the database has lost what a status shows; no earlier plan will run");
        store.record_restore(&format!("the status of {id} was ahead")).await?;
    }
    Ok(())
}

fn observation(id: ApprovalId, progress: &Progress) -> Observation<RecoveryDetail> {
    let stage = progress.stage();
    let health = match stage {
        Stage::Closed => Health::Ready,
        _ if stage.is_final() => Health::Stalled,
        _ => Health::Reconciling,
    };
    let (message, detail) = (progress.summary(), RecoveryDetail::new(id, progress));
    Observation { health, phase: stage.into(), reason: stage.into(), message, detail }
}
