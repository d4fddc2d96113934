//! The `ReplayApproval` reconciler. It hands the approval to the database; a worker runs the plan.

use glassbox_control::admit;
use glassbox_crds::{Health, Observation, RecoveryDetail, ReplayApproval, Status};
use glassbox_replay::{ApprovalId, Progress, Stage};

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
        Ok(match admit(context.store(), &context.authority, &approval, self.spec.revoked).await? {
            Ok(progress) => observation(approval.statement.id(), &progress),
            Err(denial) => Observation::refused((&denial).into(), denial.to_string()),
        })
    }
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
