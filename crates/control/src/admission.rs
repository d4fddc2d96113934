//! Taking in an approval, however it arrived.

use glassbox_replay::{Approval, Denial, End, Progress};
use glassbox_service::PolicyFile;
use glassbox_state::Store;
use jiff::Timestamp;

use crate::Error;

/// Starts the recovery that `approval` consents to, or reports the one that it already started.
///
/// What the database remembers comes first: an approval that ran or was revoked keeps that outcome
/// after it expires. A denial is not remembered, so an unsigned copy cannot spoil the signed one.
pub async fn admit(
    store: &Store,
    approvers: &PolicyFile,
    approval: &Approval,
    revoked: bool,
) -> Result<Result<Progress, Denial>, Error> {
    let id = approval.statement.id();
    let known = store.recovery(id).await?;
    if revoked && known.as_ref().is_none_or(|progress| progress.end.is_none()) {
        store.end_approval(id, End::Revoked).await?;
    } else if let Some(progress) = known {
        return Ok(Ok(progress));
    } else {
        let plan = store.plan(approval.statement.plan).await?;
        match approval.authorize(plan, store.installation(), &approvers.load()?, Timestamp::now()) {
            Ok(authorized) => store.authorize(approval, &authorized).await?,
            Err(denial) => {
                store.audit(id, "DENIED", &denial.to_string()).await?;
                return Ok(Err(denial));
            }
        }
    }
    Ok(Ok(store.recovery(id).await?.unwrap_or_default()))
}
