//! `glassbox replay`. Each command prints its file on standard output, and what people should know on
//! standard error.

mod apply;
mod approve;
mod plan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use glassbox_crds::ReplayApproval;
use glassbox_replay::Approval;
use glassbox_service::{StateArgs, read_limited};
use serde::Deserialize;
use serde::de::IgnoredAny;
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

/// The names in a `ReplayApproval` file. As with kubectl, one that is unknown is refused: ignoring a
/// misspelt or misplaced `revoked` would run the very plan that it was meant to stop.
#[derive(Deserialize)]
struct Outline {
    spec: BTreeMap<String, IgnoredAny>,
    #[serde(flatten)]
    rest: BTreeMap<String, IgnoredAny>,
}

impl Outline {
    fn check(&self, resource: &ReplayApproval) -> anyhow::Result<()> {
        // This lacks `status` and `revoked` unless they are set.
        let known = serde_json::to_value(resource)?;
        for name in self.rest.keys().filter(|name| *name != "status") {
            ensure!(known.get(name).is_some(), "it has an unknown field, {name:?}");
        }
        for name in self.spec.keys().filter(|name| *name != "revoked") {
            ensure!(known["spec"].get(name).is_some(), "its spec has an unknown field, {name:?}");
        }
        Ok(())
    }
}

/// The approval in a `ReplayApproval` file, and whether it is revoked.
fn read_approval(path: &Path) -> anyhow::Result<(Approval, bool)> {
    let read = || {
        let text = read_limited(path, 1 << 20)?;
        // Errors quote nothing, as the file may be a key or the corrections, given by mistake.
        let options = serde_saphyr::options! { with_snippet: false };
        let resource: ReplayApproval = serde_saphyr::from_slice_with_options(&text, options.clone())?;
        serde_saphyr::from_slice_with_options::<Outline>(&text, options)?.check(&resource)?;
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
