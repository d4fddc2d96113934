//! `glassbox replay approve`. It needs only the plan and a key, so the key never goes near the cluster.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use glassbox_crds::ReplayApproval;
use glassbox_dbom::KeyId;
use glassbox_replay::{Approval, Plan, Statement};
use jiff::{Span, SpanRelativeTo, Timestamp, Unit};

use super::{describe, read_approval, read_plan};
use crate::{keys, output};

#[derive(clap::Args)]
pub struct Approve {
    /// The plan that `glassbox replay plan` printed, or - for standard input
    plan: PathBuf,
    /// The file that holds your Ed25519 private key: one that `glassbox keys new` made, or your SSH key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// What to call it, for reviewers. The policy knows it by the key [default: the file's name]
    #[arg(long, value_name = "ID")]
    key_id: Option<KeyId>,
    /// Why you approve. It goes into the resource, so it should hold no raw values
    #[arg(long, required_unless_present = "cosign", value_parser = crate::acts::reason)]
    reason: Option<String>,
    /// How long the consent lasts, such as 30m, 8h or 2d
    #[arg(long, value_name = "TIME", default_value = "24h")]
    expires_in: Span,
    /// Add your signature to this approval of the same plan, where the policy needs several
    #[arg(long, value_name = "FILE", conflicts_with_all = ["reason", "expires_in"])]
    cosign: Option<PathBuf>,
}

impl Approve {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let plan = read_plan(&self.plan)?;
        let mut approval = match &self.cosign {
            Some(path) => {
                let (approval, revoked) = read_approval(path)?;
                ensure!(!revoked, "{} is revoked", path.display());
                ensure!(approval.statement.describes(&plan), "{} is not an approval of this plan", path.display());
                ensure!(Timestamp::now() < approval.statement.expires_at, "{} has expired", path.display());
                approval
            }
            None => Approval { statement: self.statement(&plan)?, signatures: Vec::new() },
        };
        // Before the key is unlocked, so that its owner sees what the passphrase is for.
        eprintln!("{}", describe(&approval.statement, Some(&plan)));
        let signer = keys::signer(&self.key, self.key_id.clone())?;
        approval.sign(&signer);
        eprintln!("Signed as {}.", signer.key_id());
        // Each value on one line, so that a digest can be searched for and compared in a review.
        let unfolded = serde_saphyr::ser_options! { prefer_block_scalars: false };
        output::line(serde_saphyr::to_string_with_options(&ReplayApproval::from(&approval), unfolded)?.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }

    fn statement(&self, plan: &Plan) -> anyhow::Result<Statement> {
        ensure!(self.expires_in.is_positive(), "--expires-in must be more than zero");
        let lasts = self.expires_in.to_duration(SpanRelativeTo::days_are_24_hours());
        let expires_at =
            Timestamp::now().round(Unit::Second)?.checked_add(lasts.context("give --expires-in in days at most")?)?;
        Ok(Statement::new(plan, self.reason.clone().unwrap_or_default(), expires_at))
    }
}
