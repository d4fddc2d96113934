//! `glassbox outbox` and `glassbox repair`.

use std::num::NonZeroUsize;

use glassbox_dbom::ReceiptId;
use glassbox_materiality::CampaignId;
use glassbox_replay::{ApprovalId, SupersessionId};
use glassbox_service::StateArgs;
use glassbox_state::{Duty, Setback};
use serde_json::{Value, json};

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Outbox {
    /// The most to list, the most often tried first
    #[arg(long, value_name = "N", default_value = "100")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    state: StateArgs,
}

impl Outbox {
    pub async fn run(self) -> anyhow::Result<()> {
        let store = self.state.open().await?;
        let setbacks = store.setbacks(self.limit.get()).await?;
        let open: u64 = store.backlog().await?.iter().map(|backlog| backlog.open).sum();
        if self.format.is_json() {
            let item = |it: &Setback| {
                let (duty, subject) = (it.duty.to_string(), subject(it));
                json!({"duty": duty, "subject": subject, "attempts": it.attempts, "due_at": it.due_at, "cause": it.cause})
            };
            return Ok(output::json(&json!({"open": open, "items": setbacks.iter().map(item).collect::<Value>()}))?);
        }
        if setbacks.is_empty() {
            return Ok(output::line(format_args!("Nothing is failing. Open obligations: {open}."))?);
        }
        let row = |it: Setback| {
            [it.duty.to_string(), subject(&it), it.attempts.to_string(), format!("{:.0}", it.due_at), it.cause]
        };
        output::line(output::table(["DUTY", "SUBJECT", "ATTEMPTS", "NEXT", "CAUSE"], setbacks.into_iter().map(row)))?;
        Ok(output::line(format_args!("Open obligations: {open}."))?)
    }
}

/// The id that other commands take.
fn subject(&Setback { duty, subject, .. }: &Setback) -> String {
    match duty {
        Duty::Receipt | Duty::Tag => ReceiptId(subject).to_string(),
        Duty::Supersession => SupersessionId(subject).to_string(),
        Duty::Incident | Duty::Routing | Duty::Assessment => CampaignId(subject).to_string(),
        Duty::Replay => ApprovalId(subject).to_string(),
        Duty::Survey | Duty::Repair => subject.to_string(),
    }
}

pub async fn repair(state: &StateArgs) -> anyhow::Result<()> {
    state.open().await?.request_repair().await?;
    Ok(output::line("The operator will compare every Document with its record. `glassbox outbox` shows what is left.")?)
}
