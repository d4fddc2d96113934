//! `glassbox replay`. Each command prints its file on standard output, and what people should know on
//! standard error.

mod apply;
mod approve;
mod plan;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use glassbox_crds::ReplayApproval;
use glassbox_replay::Approval;
use glassbox_service::{StateArgs, read_limited};
use tokio_util::sync::CancellationToken;

use crate::data_dir::DataDir;

#[derive(clap::Subcommand)]
pub enum Replay {
    /// Work out which held decisions can be replayed with corrected values. Runs nothing
    Plan(plan::Plan),
    /// Sign a plan, offline, giving a resource for kubectl or Git
    Approve(approve::Approve),
    /// Hand an approval to `glassbox dev`, and wait for its recovery. On a cluster, use kubectl
    Apply(apply::Apply),
}

impl Replay {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
        let work = async {
            match self {
                Self::Plan(command) => command.run().await,
                Self::Approve(command) => command.run(),
                Self::Apply(command) => command.run().await,
            }
        };
        stop.run_until_cancelled(work).await.context("interrupted")?
    }
}

/// The approval in a `ReplayApproval` file, and whether it is revoked.
fn read_approval(path: &Path) -> anyhow::Result<(Approval, bool)> {
    let read = || {
        let resource: ReplayApproval = serde_saphyr::from_slice(&read_limited(path, 1 << 20)?)?;
        Ok::<_, anyhow::Error>((resource.spec.approval()?, resource.spec.revoked))
    };
    read().with_context(|| format!("{} is not a usable ReplayApproval", path.display()))
}

/// A path that was given, or else the one that `glassbox dev` uses in the data directory.
pub fn given_or_dev(
    given: Option<PathBuf>,
    state: &StateArgs,
    in_dev: fn(&DataDir) -> PathBuf,
    flag: &str,
) -> anyhow::Result<PathBuf> {
    given.or_else(|| state.data_dir.clone().map(|path| in_dev(&DataDir(path)))).with_context(|| format!("give {flag}"))
}
