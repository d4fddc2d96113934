//! `glassbox replay`. Each command prints its file on standard output, and what people should know on
//! standard error.

mod apply;
mod approve;
mod outputs;
mod plan;
mod verify;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use glassbox_control::Values;
use glassbox_crds::ReplayApproval;
use glassbox_operator::ValueArgs;
use glassbox_replay::{Approval, Plan, Statement};
use glassbox_service::{StateArgs, read_limited};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use crate::data_dir::DataDir;
use crate::output;

const MAX_PLAN_BYTES: u64 = 256 << 20;

/// How many of a plan's decisions are listed one by one.
const LISTED: usize = 20;

#[derive(clap::Subcommand)]
pub enum Replay {
    /// Work out which held decisions can be replayed with corrected values, or replaced. Runs nothing
    Plan(Box<plan::Plan>),
    /// Sign a plan, offline, giving a resource for kubectl or Git
    Approve(approve::Approve),
    /// Check an approval, offline. Exits 0 if it would count, 1 if not, and 2 if that cannot be told
    Verify(verify::Verify),
    /// Hand an approval to `glassbox dev`, and wait for its recovery. On a cluster, use kubectl
    Apply(apply::Apply),
    /// Print the new output of each decision that an approval recovered, as JSON lines. These are raw values
    Outputs(outputs::Outputs),
}

impl Replay {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
        let work = async {
            match self {
                Self::Plan(command) => command.run().await,
                Self::Approve(command) => command.run(),
                Self::Verify(command) => command.run(),
                Self::Apply(command) => command.run().await,
                Self::Outputs(command) => command.run().await,
            }
        };
        stop.run_until_cancelled(work).await.context("interrupted")?
    }
}

/// The names in a `ReplayApproval` file. As with kubectl, one that is unknown is refused: ignoring a
/// misspelt or misplaced `revoked` would run the very plan that it was meant to stop.
#[derive(Deserialize)]
#[allow(clippy::zero_sized_map_values, reason = "they are maps in the file")]
struct Outline {
    spec: BTreeMap<String, IgnoredAny>,
    #[serde(flatten)]
    rest: BTreeMap<String, IgnoredAny>,
}

impl Outline {
    fn check(&self, resource: &ReplayApproval) -> anyhow::Result<()> {
        // This lacks `status`, `adopted` and `revoked` unless they are set.
        let known = serde_json::to_value(resource)?;
        for name in self.rest.keys().filter(|name| *name != "status") {
            ensure!(known.get(name).is_some(), "it has an unknown field, {name:?}");
        }
        for name in self.spec.keys().filter(|name| !["adopted", "revoked"].contains(&name.as_str())) {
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

fn read_plan(path: &Path) -> anyhow::Result<Plan> {
    let read = || {
        // As a message alone, since this error's source says the same again.
        let plan = glassbox_dbom::json::parse(&read_limited(path, MAX_PLAN_BYTES)?).map_err(anyhow::Error::msg)?;
        Ok::<_, anyhow::Error>(serde_json::from_value(plan)?)
    };
    read().with_context(|| format!("{} is not a plan", path.display()))
}

/// What is consented to, for people.
fn describe(statement: &Statement, plan: Option<&Plan>) -> String {
    let mut lines = vec![format!("Recovers {} decisions from {}", statement.decisions, statement.quarantine)];
    lines.extend(statement.image.iter().map(|image| format!("  image    {image}")));
    if let Some(plan) = plan {
        lines.extend(plan.program.iter().map(|program| format!("  command  {:?}", program.command)));
        lines.extend(plan.adoptions.iter().take(LISTED).map(|it| format!("  adopts   {} for {}", it.by_run, it.run)));
    }
    let unlisted = statement.adopted.saturating_sub(if plan.is_some() { LISTED } else { 0 });
    lines.extend((unlisted > 0).then(|| format!("  adopts   {unlisted} runs that the plan names")));
    lines.extend([format!("  reason   {}", statement.reason), format!("  until    {}", statement.expires_at)]);
    lines.iter().map(|line| output::plain(line)).collect::<Vec<_>>().join("\n")
}

/// The store that was named, or else the one that `glassbox dev` uses in the data directory.
async fn open_values(values: &ValueArgs, state: &StateArgs) -> anyhow::Result<Option<Values>> {
    values.open(state.data_dir.clone().map(|path| DataDir(path).values())).await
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
