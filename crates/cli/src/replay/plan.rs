//! `glassbox replay plan`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::value_parser;
use glassbox_control::{Draft, PlanRequest};
use glassbox_replay::{Corrections, Image, Limits, QuarantineName};
use glassbox_service::{PolicyFile, StateArgs, read_limited};
use glassbox_values::{MAX_VALUE_BYTES, ValueStore};

use super::given_or_dev;
use crate::data_dir::DataDir;
use crate::output;

const MAX_CORRECTIONS_BYTES: u64 = 256 << 20;

/// How many of the planned decisions, and of those left out, are listed one by one.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Plan {
    /// The quarantine, as `glassbox quarantines` or `kubectl get quarantines` names it
    quarantine: QuarantineName,
    /// The corrected values, as JSON, or - for standard input
    #[arg(long, value_name = "FILE")]
    corrections: PathBuf,
    /// The image that holds the agent, pinned by digest
    #[arg(long)]
    image: Image,
    /// The program in the image, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
    /// The directory in which agents keep raw values
    #[arg(long, env = "GLASSBOX_VALUE_STORE", value_name = "DIR")]
    value_store: Option<PathBuf>,
    /// The policy that lists the keys trusted to sign receipts
    #[arg(long, env = "GLASSBOX_SIGNER_TRUST_POLICY_PATH", value_name = "FILE")]
    signer_trust_policy: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits on each decision")]
struct LimitArgs {
    /// Time, by the wall clock
    #[arg(long, value_name = "N", default_value_t = Limits::default().timeout_seconds, value_parser = value_parser!(u32).range(1..=3600))]
    timeout_seconds: u32,
    /// Memory
    #[arg(long, value_name = "N", default_value_t = Limits::default().memory_mib, value_parser = value_parser!(u32).range(32..=65_536))]
    memory_mib: u32,
    /// Thousandths of a processor
    #[arg(long, value_name = "N", default_value_t = Limits::default().millicores, value_parser = value_parser!(u32).range(10..=64_000))]
    millicores: u32,
    /// Processes and threads
    #[arg(long, value_name = "N", default_value_t = Limits::default().processes, value_parser = value_parser!(u32).range(1..=4096))]
    processes: u32,
    /// Output
    #[arg(long, value_name = "N", default_value_t = Limits::default().output_bytes, value_parser = value_parser!(u32).range(1..=i64::from(MAX_VALUE_BYTES)))]
    output_bytes: u32,
}

impl Plan {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let read =
            || Ok::<_, anyhow::Error>(Corrections::parse(&read_limited(&self.corrections, MAX_CORRECTIONS_BYTES)?)?);
        let corrections =
            read().with_context(|| format!("cannot use the corrections in {}", self.corrections.display()))?;
        let store = self.state.open().await?;
        let signers = given_or_dev(self.signer_trust_policy, &self.state, DataDir::signers, "--signer-trust-policy")?;
        let values = ValueStore::new(given_or_dev(self.value_store, &self.state, DataDir::values, "--value-store")?);
        let (campaign, agent) = (store.quarantine(&self.quarantine).await?).with_context(|| {
            format!("there is no quarantine {}; `glassbox quarantines` lists them", self.quarantine)
        })?;

        let LimitArgs { timeout_seconds, memory_mib, millicores, processes, output_bytes } = self.limits;
        let limits = Limits { timeout_seconds, memory_mib, millicores, processes, output_bytes };
        let request = PlanRequest { campaign, agent, corrections, image: self.image, command: self.command, limits };
        let draft = glassbox_control::plan(&store, &PolicyFile::new(signers).load()?, &values, request).await?;
        eprintln!("{}", describe(&draft));
        if draft.plan.bundles.is_empty() {
            return Ok(ExitCode::FAILURE);
        }
        output::json(&draft.plan)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(Draft { plan, decisions, unused_corrections }: &Draft) -> String {
    if decisions.is_empty() {
        return format!("Quarantine {} holds no decisions, so there is nothing to plan.", plan.quarantine());
    }
    let (planned, left_out): (Vec<_>, Vec<_>) = decisions.iter().partition(|(.., obstacle)| obstacle.is_none());
    let listed: Vec<_> = planned.iter().take(LISTED).chain(left_out.iter().take(LISTED)).collect();
    let rows = listed.iter().map(|(run, receipt, obstacle)| {
        let verdict = obstacle.as_ref().map_or_else(|| "yes".to_owned(), |obstacle| format!("no: {obstacle}"));
        [run.to_string(), receipt.0.short(), verdict]
    });
    let mut lines = vec![output::table(["RUN", "RECEIPT", "REPLAY"], rows)];
    lines.extend((listed.len() < decisions.len()).then(|| format!("… and {} more.", decisions.len() - listed.len())));
    if left_out.len() > LISTED {
        let mut reasons = std::collections::BTreeMap::<&str, usize>::new();
        left_out
            .iter()
            .filter_map(|(.., obstacle)| obstacle.as_ref())
            .for_each(|it| *reasons.entry(it.into()).or_default() += 1);
        lines.extend(reasons.iter().map(|(reason, count)| format!("{count} are left out for {reason}.")));
    }
    if *unused_corrections > 0 {
        lines.push(format!(
            "{unused_corrections} corrections name a run that this quarantine does not hold, and are not used."
        ));
    }
    lines.push(match planned.len() {
        0 => "No decision can be replayed, so no plan was made.".to_owned(),
        count => format!(
            "Plan {} replays {count} of {} held decisions. Nothing has run.",
            plan.id().0.short(),
            decisions.len()
        ),
    });
    lines.join("\n")
}
