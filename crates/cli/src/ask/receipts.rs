//! `glassbox receipts`.

use std::num::NonZeroUsize;

use glassbox_dbom::{Name, ReceiptId, TraceId, Urn};
use glassbox_forensics::{MatchKind, Page, Search, Summary};
use glassbox_materiality::State;
use jiff::Timestamp;

use super::source::Source;
use super::{moment, stamp};
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Receipts {
    /// Print this decision's signed receipt: its id or the first digits of that, or its run
    #[arg(conflicts_with = "Filters")]
    decision: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Only this agent's decisions
    #[arg(long)]
    agent: Option<Name>,
    /// Only this run's
    #[arg(long, value_name = "ID")]
    run_id: Option<Name>,
    /// Only this trace's
    #[arg(long, value_name = "ID")]
    trace_id: Option<TraceId>,
    /// Only those that rely on this asset
    #[arg(long)]
    urn: Option<Urn>,
    /// Only those that this campaign has hit
    #[arg(long, value_name = "ID")]
    campaign: Option<String>,
    /// Only those that are unaffected, stale, at-risk, unknown or superseded
    #[arg(long, value_parser = state)]
    state: Option<State>,
    /// Only those that are quarantined
    #[arg(long)]
    held: bool,
    /// Only those made since this time, or in the last 90m, 8h or 2d
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only those made before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Also receipts that late spans have corrected
    #[arg(long)]
    all: bool,
    /// The most to list, newest first
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
}

impl Receipts {
    pub async fn run(self) -> anyhow::Result<()> {
        let api = self.source.open().await?;
        if let Some(name) = &self.decision {
            let id: ReceiptId = api.find(MatchKind::Decision, name).await?;
            return Ok(output::line(str::from_utf8(&api.bytes(&format!("receipts/{id}"), &()).await?)?)?);
        }
        let Filters { agent, run_id, trace_id, urn, campaign, state, held: quarantined, since, until, all, limit } =
            self.filters;
        let campaign = match campaign {
            Some(name) => Some(api.find(MatchKind::Campaign, &name).await?),
            None => None,
        };
        let search = Search {
            trace_id,
            run_id,
            agent,
            urn,
            campaign,
            state,
            quarantined,
            since,
            until,
            all,
            ..Search::default()
        };
        let page: Page<Summary> =
            api.list("receipts", limit.get(), |limit, cursor| Search { limit, cursor, ..search.clone() }).await?;
        if self.format.is_json() {
            return Ok(output::json(&page)?);
        }
        if page.items.is_empty() {
            return Ok(output::line("No decision matches. `glassbox refusals` lists the runs that got no receipt.")?);
        }
        let rows = page.items.iter().map(|it| {
            let held = if it.quarantined { "yes" } else { "no" }.to_owned();
            [
                it.receipt_id.0.short(),
                it.run_id.to_string(),
                it.agent.to_string(),
                it.state.to_string(),
                held,
                stamp(it.ended_at),
            ]
        });
        output::line(output::table(["RECEIPT", "RUN", "AGENT", "STATE", "HELD", "DECIDED"], rows))?;
        output::note_more(page.next.is_some());
        Ok(())
    }
}

fn state(text: &str) -> Result<State, &'static str> {
    text.to_uppercase()
        .replace('-', "_")
        .parse()
        .map_err(|_| "expected unaffected, stale, at-risk, unknown or superseded")
}
