//! `glassbox replay approve`. It needs only the plan and a key, so the key never goes near the cluster.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use glassbox_crds::ReplayApproval;
use glassbox_dbom::{KeyId, Signer};
use glassbox_replay::{Approval, Plan, Statement};
use glassbox_service::read_limited;
use jiff::{Span, SpanRelativeTo, Timestamp, Unit};
use secrecy::ExposeSecret as _;

use super::read_approval;
use crate::{keys, output};

const MAX_PLAN_BYTES: u64 = 256 << 20;
const MAX_REASON_CHARACTERS: usize = 1024;

#[derive(clap::Args)]
pub struct Approve {
    /// The plan that `glassbox replay plan` printed, or - for standard input
    plan: PathBuf,
    /// The file that holds your private key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Its id in the approvers' trust policy [default: the file's name, without its extension]
    #[arg(long, value_name = "ID")]
    key_id: Option<KeyId>,
    /// Why you approve. It goes into the resource, so it should hold no raw values
    #[arg(long, required_unless_present = "cosign")]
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
        let plan = read_plan(&self.plan).with_context(|| format!("{} is not a plan", self.plan.display()))?;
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
        let signer = self.signer()?;
        approval.sign(&signer);

        let summary = [
            format!("{} approves replaying {} decisions of {}", signer.key_id(), plan.bundles.len(), plan.agent),
            format!("  image    {}", plan.image),
            format!("  command  {:?}", plan.command),
            format!("  reason   {}", approval.statement.reason),
            format!("  until    {}", approval.statement.expires_at),
        ];
        eprintln!("{}", summary.map(|line| output::plain(&line)).join("\n"));
        // Each value on one line, so that a digest can be searched for and compared in a review.
        let unfolded = serde_saphyr::ser_options! { prefer_block_scalars: false };
        output::line(serde_saphyr::to_string_with_options(&ReplayApproval::from(&approval), unfolded)?.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }

    fn statement(&self, plan: &Plan) -> anyhow::Result<Statement> {
        // One line, so that no YAML tool can reflow what is signed.
        let reason = self.reason.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let length = reason.chars().count();
        ensure!(
            (1..=MAX_REASON_CHARACTERS).contains(&length),
            "--reason must be 1 to {MAX_REASON_CHARACTERS} characters"
        );
        ensure!(self.expires_in.is_positive(), "--expires-in must be more than zero");
        let lasts = self.expires_in.to_duration(SpanRelativeTo::days_are_24_hours());
        let expires_at =
            Timestamp::now().round(Unit::Second)?.checked_add(lasts.context("give --expires-in in days at most")?)?;
        Ok(Statement::new(plan, reason, expires_at))
    }

    fn signer(&self) -> anyhow::Result<Signer> {
        let named = || self.key.file_stem()?.to_str()?.parse().ok();
        let key_id = self.key_id.clone().or_else(named).context("give --key-id")?;
        Signer::parse(key_id, keys::read_secret(&self.key)?.expose_secret())
            .with_context(|| format!("cannot use {}", self.key.display()))
    }
}

fn read_plan(path: &Path) -> anyhow::Result<Plan> {
    let text = read_limited(path, MAX_PLAN_BYTES)?;
    // As a message alone, since this error's source says the same again.
    Ok(serde_json::from_value(glassbox_dbom::json::parse(&text).map_err(anyhow::Error::msg)?)?)
}
