//! `glassbox replay outputs`: the new decisions, from the application's store, so that they can be acted on.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use glassbox_dbom::Receipt;
use glassbox_operator::ValueArgs;
use glassbox_service::StateArgs;
use serde_json::json;

use super::{open_values, read_approval};
use crate::output;

const PAGE: usize = 500;

#[derive(clap::Args)]
pub struct Outputs {
    /// The approval, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    state: StateArgs,
}

impl Outputs {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (id, store) = (read_approval(&self.file)?.0.statement.id(), self.state.open().await?);
        let values = open_values(&self.values, &self.state).await?.context("give --value-store")?;
        store.recovery(id).await?.context("this approval has not been applied here")?;
        let mut unavailable = 0;
        for page in store.made_under(id).await?.chunks(PAGE) {
            let receipts =
                store.receipt_bytes(&page.iter().map(|(_, link)| link.successor).collect::<Vec<_>>()).await?;
            for (run, link) in page {
                let successor: Receipt =
                    serde_json::from_slice(receipts.get(&link.successor).context("a successor is gone")?)?;
                let mut line = json!({"run": run, "successor": link.successor, "changed": link.output_changed});
                match values.output(&successor).await? {
                    Ok(output) => line["output"] = output,
                    Err(obstacle) => {
                        (line["unavailable"], unavailable) = (obstacle.to_string().into(), unavailable + 1)
                    }
                }
                output::line(line)?;
            }
        }
        Ok(ExitCode::from(u8::from(unavailable > 0)))
    }
}
