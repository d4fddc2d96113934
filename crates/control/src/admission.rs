//! Taking in an approval, however it arrived.

use glassbox_replay::{Approval, Authorized, Denial, End, Jurisdiction, Progress, Repository};
use glassbox_service::PolicyFile;
use glassbox_state::Store;
use jiff::Timestamp;

use crate::Error;

/// Who may approve, and what they may approve.
#[derive(Debug, Clone)]
pub struct Authority {
    /// The approvers.
    pub approvers: PolicyFile,
    /// Where images may come from.
    pub repositories: Vec<Repository>,
}

/// The flag that sets [`Authority::repositories`].
#[derive(Debug, Clone, clap::Args)]
pub struct RepositoryArgs {
    /// A repository that replay images may come from, with those beneath it. With none, no image is pulled
    #[arg(
        long = "allow-repository",
        env = "GLASSBOX_ALLOWED_REPOSITORIES",
        value_name = "NAME",
        value_delimiter = ','
    )]
    pub repositories: Vec<Repository>,
}

impl RepositoryArgs {
    /// The authority of `approvers` over these repositories.
    pub fn authority(&self, approvers: impl Into<std::path::PathBuf>) -> Authority {
        Authority { approvers: PolicyFile::new(approvers), repositories: self.repositories.clone() }
    }
}

impl Authority {
    /// Judges an approval by the clock and the approvers of this moment.
    pub(crate) async fn authorize(
        &self,
        store: &Store,
        approval: &Approval,
    ) -> Result<Result<Authorized, Denial>, Error> {
        let (plan, approvers) = (store.plan(approval.statement.plan).await?, &self.approvers.load()?);
        let here = Jurisdiction { installation: store.installation(), approvers, repositories: &self.repositories };
        Ok(match approval.authorize(plan, here, Timestamp::now()) {
            Ok(_) if store.predates_restore(approval.statement.plan).await? => Err(Denial::Restored),
            verdict => verdict,
        })
    }
}

/// Starts the recovery that `approval` consents to, or reports the one that it already started.
///
/// What the database remembers comes first: an approval that ran or was revoked keeps that outcome
/// after it expires. A denial is not remembered, so an unsigned copy cannot spoil the signed one.
pub async fn admit(
    store: &Store,
    authority: &Authority,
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
        match authority.authorize(store, approval).await? {
            Ok(authorized) => store.authorize(approval, &authorized).await?,
            Err(denial) => {
                store.audit(id, "DENIED", &denial.to_string()).await?;
                return Ok(Err(denial));
            }
        }
    }
    Ok(Ok(store.recovery(id).await?.unwrap_or_default()))
}
