//! `glassbox events`.

use std::num::NonZeroUsize;

use glassbox_service::StateArgs;
use glassbox_state::Miss;
use serde_json::{Value, json};

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Events {
    /// The most to list, newest first
    #[arg(long, value_name = "N", default_value = "100")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    state: StateArgs,
}

impl Events {
    pub async fn run(self) -> anyhow::Result<()> {
        let (total, misses) = self.state.open().await?.misses(self.limit.get()).await?;
        if self.format.is_json() {
            let items = misses.into_iter().map(|(time, Miss { kind, position, cause })| {
                json!({"recorded_at": time, "kind": kind, "position": position, "cause": cause})
            });
            return Ok(output::json(&json!({"total": total, "items": items.collect::<Value>()}))?);
        }
        if misses.is_empty() {
            return Ok(output::line("No event has been set aside, and no gap has been found.")?);
        }
        let older = total - misses.len() as u64;
        let rows = misses.into_iter().map(|(time, miss)| [format!("{time:.0}"), miss.kind, miss.position, miss.cause]);
        output::line(output::table(["TIME", "KIND", "POSITION", "CAUSE"], rows))?;
        if older > 0 {
            output::line(format_args!("{older} more; raise --limit to see them."))?;
        }
        Ok(())
    }
}
