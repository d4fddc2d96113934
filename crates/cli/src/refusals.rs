//! `glassbox refusals` and `glassbox unfinished`: work that has no receipt.

use std::collections::BTreeMap;
use std::time::Duration;

use glassbox_dbom::{Name, TraceId};
use glassbox_service::StateArgs;
use jiff::Timestamp;
use serde::Serialize;

use crate::output::{self, Format};

const TRACES_PER_PAGE: usize = 256;

#[derive(clap::Args)]
pub struct Refusals {
    /// Only those of this trace
    #[arg(long, value_name = "ID")]
    trace_id: Option<TraceId>,
    /// The most to list, newest first
    #[arg(long, default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(clap::Args)]
pub struct Unfinished {
    /// How long a trace must have sent nothing
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    quiet_seconds: u64,
    /// The most to list, quietest first
    #[arg(long, default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    state: StateArgs,
}

/// The staged work of one run, or of a trace's runs that give no id.
#[derive(Serialize)]
struct Work {
    quiet_since: Timestamp,
    trace_id: TraceId,
    run_id: Option<Name>,
    spans: usize,
}

impl Refusals {
    pub async fn run(self) -> anyhow::Result<()> {
        let refusals = self.state.open().await?.refusals(self.trace_id, self.limit).await?;
        if self.format.is_json() {
            return Ok(output::json(&refusals)?);
        }
        if refusals.is_empty() {
            return Ok(output::line("Nothing has been refused.")?);
        }
        let rows = refusals.into_iter().map(|it| {
            let (time, run) = (format!("{:.0}", it.recorded_at), or_dash(it.run_id));
            [time, it.trace_id.to_string(), it.span_id.to_string(), run, it.code, it.message]
        });
        Ok(output::line(output::table(["TIME", "TRACE", "SPAN", "RUN", "CODE", "CAUSE"], rows))?)
    }
}

impl Unfinished {
    pub async fn run(self) -> anyhow::Result<()> {
        let (store, age) = (self.state.open().await?, Duration::from_secs(self.quiet_seconds));
        let (mut work, mut last) = (Vec::new(), None);
        while work.len() < self.limit
            && let mut traces = store.quiet_traces(age, last.as_ref(), TRACES_PER_PAGE).await?
            && !traces.is_empty()
        {
            for trace in &traces {
                let mut runs = BTreeMap::<_, usize>::new();
                for span in trace.unfinished() {
                    *runs.entry(span.run_id).or_default() += 1;
                }
                let (quiet_since, trace_id) = (trace.since, trace.id);
                work.extend(runs.into_iter().map(|(run_id, spans)| Work { quiet_since, trace_id, run_id, spans }));
            }
            last = traces.pop();
        }
        work.truncate(self.limit);
        if self.format.is_json() {
            return Ok(output::json(&work)?);
        }
        if work.is_empty() {
            return Ok(output::line("No staged run is unfinished. `glassbox refusals` lists those that expired.")?);
        }
        let rows = work.into_iter().map(|it| {
            [format!("{:.0}", it.quiet_since), it.trace_id.to_string(), or_dash(it.run_id), it.spans.to_string()]
        });
        Ok(output::line(output::table(["QUIET-SINCE", "TRACE", "RUN", "SPANS"], rows))?)
    }
}

fn or_dash(run: Option<Name>) -> String {
    run.map_or_else(|| "-".to_owned(), |run| run.to_string())
}
