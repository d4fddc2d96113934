//! `glassbox replay verify`: what a pull request can check, with no cluster and no secret.

use std::path::PathBuf;
use std::process::ExitCode;

use glassbox_control::RepositoryArgs;
use glassbox_replay::{Approval, Denial, Installation, Plan};
use glassbox_service::PolicyFile;
use jiff::Timestamp;

use super::{describe, read_approval, read_plan};
use crate::output;

#[derive(clap::Args)]
pub struct Verify {
    /// The approval, or - for standard input
    file: PathBuf,
    /// The policy that lists the keys trusted to approve replays
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: PathBuf,
    /// Check that it is for this plan, and show what that will do
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Check that it is for this installation
    #[arg(long, value_name = "ID")]
    installation: Option<Installation>,
    #[command(flatten)]
    allowed: RepositoryArgs,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let policy = PolicyFile::new(&self.approver_trust_policy).load()?;
        let plan = self.plan.as_deref().map(read_plan).transpose()?;
        let (approval, revoked) = read_approval(&self.file)?;
        // Withdrawing consent needs none, so the pull request that does it passes whatever else is so.
        if revoked {
            output::line("Revoked: applying it runs nothing, and stops what it had started.")?;
            return Ok(ExitCode::SUCCESS);
        }
        match self.check(&approval, plan.as_ref()).and_then(|()| approval.approvers(&policy, Timestamp::now())) {
            Ok(approvers) => {
                output::line(describe(&approval.statement, plan.as_ref()))?;
                output::line(format_args!("Valid: signed by {}.", approvers.join(", ")))?;
                Ok(ExitCode::SUCCESS)
            }
            Err(denial) => Ok(output::line(format_args!("Refused: {denial}")).map(|()| ExitCode::FAILURE)?),
        }
    }

    /// Checks whatever there is something to compare with.
    fn check(&self, Approval { statement, .. }: &Approval, plan: Option<&Plan>) -> Result<(), Denial> {
        if self.installation.as_ref().is_some_and(|here| *here != statement.installation) {
            Err(Denial::WrongInstallation)
        } else if plan.is_some_and(|plan| !statement.describes(plan)) {
            Err(Denial::PlanMismatch)
        } else if self.allowed.repositories.is_empty() {
            Ok(())
        } else {
            statement.check_image(&self.allowed.repositories)
        }
    }
}
