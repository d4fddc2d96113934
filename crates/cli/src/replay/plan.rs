//! `glassbox replay plan`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::value_parser;
use glassbox_control::{Draft, PlanRequest, Step};
use glassbox_operator::ValueArgs;
use glassbox_replay::{Comparison, Corrections, Image, Limits, Policy, Program, QuarantineName};
use glassbox_service::{PolicyFile, StateArgs, read_limited};
use glassbox_values::MAX_VALUE_BYTES;

use super::{LISTED, given_or_dev, open_values};
use crate::data_dir::DataDir;
use crate::output;

const MAX_CORRECTIONS_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Plan {
    /// The quarantine, as `glassbox quarantines` or `kubectl get quarantines` names it
    quarantine: QuarantineName,
    /// For each run, its corrected values or a fresh run to adopt, as JSON, or - for standard input
    #[arg(long, value_name = "FILE")]
    corrections: PathBuf,
    /// The image that holds the agent, pinned by digest. A plan that only adopts needs none
    #[arg(long, requires = "command")]
    image: Option<Image>,
    /// The program in the image, and its arguments
    #[arg(last = true, requires = "image")]
    command: Vec<String>,
    /// The most sandboxes to run at once
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(1..=32))]
    parallelism: u8,
    /// The differences between outputs that do not count: a file, or the JSON itself [default: all count]
    #[arg(long, value_name = "POLICY")]
    comparison_policy: Option<String>,
    /// A key of the outputs that is a name and not data, and so may be shown in diffs
    #[arg(long = "show-key", value_name = "KEY")]
    shown_keys: Vec<String>,
    #[command(flatten)]
    values: ValueArgs,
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
        let policy = self
            .comparison_policy
            .as_deref()
            .map(read_policy)
            .transpose()
            .context("cannot use the comparison policy")?;
        let comparison =
            Comparison { policy: policy.unwrap_or_default(), shown_keys: self.shown_keys.into_iter().collect() };
        let store = self.state.open().await?;
        let signers = given_or_dev(self.signer_trust_policy, &self.state, DataDir::signers, "--signer-trust-policy")?;
        let values = open_values(&self.values, &self.state).await?;
        let (campaign, agent) = (store.quarantine(&self.quarantine).await?).with_context(|| {
            format!("there is no quarantine {}; `glassbox quarantines` lists them", self.quarantine)
        })?;

        let LimitArgs { timeout_seconds, memory_mib, millicores, processes, output_bytes } = self.limits;
        let limits = Limits { timeout_seconds, memory_mib, millicores, processes, output_bytes };
        let program =
            self.image.map(|image| Program { image, command: self.command, limits, parallelism: self.parallelism });
        let request = PlanRequest { campaign, agent, corrections, program, comparison };
        let draft = glassbox_control::plan(&store, &PolicyFile::new(signers).load()?, values.as_ref(), request).await?;
        eprintln!("{}", describe(&draft));
        if draft.plan.decisions() == 0 {
            return Ok(ExitCode::FAILURE);
        }
        output::json(&draft.plan)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Under `kubectl exec` no file can be named, and standard input is taken.
fn read_policy(given: &str) -> anyhow::Result<Policy> {
    let text = if given.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        given.into()
    } else {
        read_limited(given.as_ref(), 1 << 20)?
    };
    Ok(Policy::parse(&text)?)
}

fn describe(Draft { plan, decisions, unused_corrections }: &Draft) -> String {
    if decisions.is_empty() {
        return format!("Quarantine {} holds no decisions, so there is nothing to plan.", plan.quarantine());
    }
    let (planned, left_out): (Vec<_>, Vec<_>) = decisions.iter().partition(|(.., step)| step.is_ok());
    let listed: Vec<_> = planned.iter().take(LISTED).chain(left_out.iter().take(LISTED)).collect();
    let rows = listed.iter().map(|(run, receipt, step)| {
        let verdict = match step {
            Ok(Step::Replay(_)) => "yes".to_owned(),
            Ok(Step::Adopt(adoption)) => format!("adopt {}", adoption.by_run),
            Err(obstacle) => format!("no: {obstacle}"),
        };
        [run.to_string(), receipt.0.short(), verdict]
    });
    let mut lines = vec![output::table(["RUN", "RECEIPT", "REPLAY"], rows)];
    lines.extend((listed.len() < decisions.len()).then(|| format!("… and {} more.", decisions.len() - listed.len())));
    if left_out.len() > LISTED {
        let mut reasons = std::collections::BTreeMap::<&str, usize>::new();
        left_out
            .iter()
            .filter_map(|(.., step)| step.as_ref().err())
            .for_each(|it| *reasons.entry(it.into()).or_default() += 1);
        lines.extend(reasons.iter().map(|(reason, count)| format!("{count} are left out for {reason}.")));
    }
    if *unused_corrections > 0 {
        lines.push(format!(
            "{unused_corrections} corrections name a run that this quarantine does not hold, and are not used."
        ));
    }
    lines.push(match planned.len() {
        0 => "No decision can be recovered, so no plan was made.".to_owned(),
        count => format!(
            "Plan {} recovers {count} of {} held decisions. Nothing has run.",
            plan.id().0.short(),
            decisions.len()
        ),
    });
    lines.join("\n")
}
