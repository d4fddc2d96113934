//! The commands that only look. Each asks the read-only API, whether that is remote or in this process.

mod audit;
mod campaigns;
mod explain;
mod receipts;
mod serve;
mod source;
mod status;

use anyhow::Context as _;
use jiff::{Span, SpanRelativeTo, Timestamp};
use tokio_util::sync::CancellationToken;

pub use self::source::{API_TOKEN, API_URL};

#[derive(clap::Subcommand)]
pub enum Ask {
    /// Show whether a decision still stands, or what is held overall
    Status(status::Status),
    /// Tell a decision's story: its reads, each change and verdict, and its successor
    Explain(explain::Explain),
    /// List decisions, or print one's signed receipt
    Receipts(receipts::Receipts),
    /// List the changes that have hit decisions, or show one's reach
    Campaigns(campaigns::Campaigns),
    /// Show what was done about a campaign or an approval, or about all of them
    Audit(audit::Audit),
    /// Serve the web console, the API and MCP from a database, and nothing else
    Console(serve::Console),
    /// Speak the Model Context Protocol on standard input and output
    Mcp(serve::Mcp),
}

impl Ask {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        match self {
            Self::Status(command) => interruptible(command.run(), stop).await,
            Self::Explain(command) => interruptible(command.run(), stop).await,
            Self::Receipts(command) => interruptible(command.run(), stop).await,
            Self::Campaigns(command) => interruptible(command.run(), stop).await,
            Self::Audit(command) => interruptible(command.run(), stop).await,
            Self::Console(command) => command.run(stop).await,
            Self::Mcp(command) => stop.run_until_cancelled(command.run()).await.unwrap_or(Ok(())),
        }
    }
}

async fn interruptible(work: impl Future<Output = anyhow::Result<()>>, stop: &CancellationToken) -> anyhow::Result<()> {
    stop.run_until_cancelled(work).await.context("interrupted")?
}

/// Parses a time, or how long ago it was.
fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || {
        let span = text.parse::<Span>().ok()?.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(span).ok()
    };
    text.parse().ok().or_else(ago).ok_or("expected a time such as 2026-03-01T02:00:00Z, or an age such as 90m or 2d")
}

/// A time in a table.
fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}
