//! `glassbox replay apply`: what `kubectl apply` and `kubectl wait` are on a cluster.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use glassbox_control::{RepositoryArgs, admit};
use glassbox_replay::Stage;
use glassbox_service::StateArgs;

use super::{given_or_dev, read_approval};
use crate::data_dir::DataDir;
use crate::output;

#[derive(clap::Args)]
pub struct Apply {
    /// The approval, or - for standard input
    file: PathBuf,
    /// Withdraw it for good, in place of running it
    #[arg(long)]
    revoke: bool,
    /// How long to wait. The recovery goes on afterwards, and applying again shows where it stands
    #[arg(long, value_name = "N", default_value_t = 300)]
    wait_seconds: u64,
    /// The policy that lists the keys trusted to approve replays
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: Option<PathBuf>,
    #[command(flatten)]
    repositories: RepositoryArgs,
    #[command(flatten)]
    state: StateArgs,
}

impl Apply {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (approval, revoked) = read_approval(&self.file)?;
        let (store, revoked) = (self.state.open().await?, revoked || self.revoke);
        let approvers =
            given_or_dev(self.approver_trust_policy, &self.state, DataDir::approvers, "--approver-trust-policy")?;
        let (authority, began, mut shown) = (self.repositories.authority(approvers), Instant::now(), String::new());
        loop {
            let progress = match admit(&store, &authority, &approval, revoked).await? {
                Ok(progress) => progress,
                Err(denial) => {
                    output::line(format_args!("Refused: {denial}"))?;
                    return Ok(ExitCode::FAILURE);
                }
            };
            let (stage, line) = (progress.stage(), format!("{}: {}", progress.stage(), progress.summary()));
            if line != shown {
                output::line(output::plain(&line))?;
                shown = line;
            }
            if stage.is_final() {
                let as_asked = stage == if revoked { Stage::Revoked } else { Stage::Closed };
                return Ok(ExitCode::from(u8::from(!as_asked)));
            }
            if began.elapsed().as_secs() >= self.wait_seconds {
                eprintln!("The recovery is not over. It goes on while `glassbox dev` or the operator runs.");
                return Ok(ExitCode::FAILURE);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
