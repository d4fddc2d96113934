//! `glassbox declare` and `glassbox hold`: what applying a `Campaign` or a `Quarantine` does on a cluster.

use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use glassbox_control::acts;
use glassbox_dbom::{FieldPath, Name, ReceiptId, Urn};
use glassbox_materiality::{self as materiality, CampaignId, Change};
use glassbox_publisher::Publisher;
use glassbox_service::{DataHubArgs, StateArgs};
use glassbox_state::Store;
use jiff::Timestamp;

use crate::{inspect, output};

/// How long to wait for a running control plane to assess a campaign.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Declare {
    /// The asset's DataHub URN
    asset: Urn,
    /// A field that was wrong [default: the whole asset]
    #[arg(long = "field", value_name = "PATH", value_parser = |path: &str| FieldPath::new(path).ok_or("expected a field's path"))]
    fields: Vec<FieldPath>,
    /// When it began to be wrong, such as 2026-03-01T02:00:00Z [default: it always was]
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// When it was right again
    #[arg(long, value_name = "TIME")]
    to: Timestamp,
    /// What was wrong, for the audit trail
    #[arg(long, value_parser = reason)]
    reason: String,
    /// Only count the decisions that would be held
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    datahub: DataHubArgs,
}

#[derive(clap::Args)]
pub struct Hold {
    /// The receipts of the decisions
    #[arg(required_unless_present = "agent", conflicts_with_all = ["agent", "from", "to"], num_args = 1..=1000)]
    receipts: Vec<ReceiptId>,
    /// Hold this agent's decisions, in place of naming them
    #[arg(long, requires = "to")]
    agent: Option<Name>,
    /// Those made from this time, such as 2026-03-01T02:00:00Z [default: from the first]
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// Those made until this time
    #[arg(long, value_name = "TIME")]
    to: Option<Timestamp>,
    /// Why, for the audit trail
    #[arg(long, value_parser = reason)]
    reason: String,
    #[command(flatten)]
    state: StateArgs,
}

impl Declare {
    pub async fn run(self) -> anyhow::Result<()> {
        ensure!(self.from <= Some(self.to), "--from must not be later than --to");
        let publisher = Publisher::new(self.state.open().await?, self.datahub.client()?, self.datahub.lease());
        let change = Change::declared(self.asset, self.fields, self.from, self.to, self.reason);
        if !self.dry_run {
            return show(publisher.store(), acts::declare(&publisher, change).await?).await;
        }
        let agents = acts::predict(&publisher, change).await?;
        if !agents.is_empty() {
            let rows = agents.iter().map(|(agent, it)| {
                [agent.to_string(), it.stale.to_string(), it.at_risk.to_string(), it.unknown.to_string()]
            });
            output::line(output::table(["AGENT", "STALE", "AT-RISK", "UNKNOWN"], rows))?;
        }
        let held: u64 = agents.values().map(materiality::Tally::held).sum();
        Ok(output::line(format_args!("Dry run: {held} decisions would be held. Nothing was recorded."))?)
    }
}

impl Hold {
    pub async fn run(self) -> anyhow::Result<()> {
        let hold = match self.agent.zip(self.to) {
            Some((agent, until)) => {
                ensure!(self.from <= Some(until), "--from must not be later than --to");
                materiality::Hold::Agent { agent, since: self.from, until }
            }
            None => materiality::Hold::Receipts(self.receipts.into_iter().collect()),
        };
        let store = self.state.open().await?;
        show(&store, acts::hold(&store, hold, self.reason).await??).await
    }
}

/// A reason on one line, so that no YAML tool can reflow what is signed or hashed.
pub fn reason(text: &str) -> Result<String, &'static str> {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    (1..=1024).contains(&line.chars().count()).then_some(line).ok_or("a reason has 1 to 1024 characters")
}

async fn show(store: &Store, id: CampaignId) -> anyhow::Result<()> {
    output::line(format_args!("Recorded campaign {id}"))?;
    let began = Instant::now();
    loop {
        let campaign = store.campaign(id).await?.context("the campaign is gone")?;
        if !campaign.assessing {
            let table = (!campaign.quarantines.is_empty()).then(|| inspect::table(&[campaign]));
            return Ok(output::line(table.unwrap_or_else(|| "No decision so far is affected.".to_owned()))?);
        }
        if began.elapsed() > PATIENCE {
            return Ok(output::line(
                "It is not assessed yet. That goes on while `glassbox dev` or the operator runs.",
            )?);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
