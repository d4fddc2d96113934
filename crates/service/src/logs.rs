//! Logs go to standard error, as text or as one JSON object a line.

use std::env;
use std::io::{IsTerminal as _, stderr};

use anyhow::bail;
use tracing_subscriber::EnvFilter;

const FORMAT: &str = "GLASSBOX_LOG_FORMAT";

pub(crate) fn start() -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into());
    // These would log statements, exec streams and the names of values, which no setting should put in a log.
    let quiet = [
        "sqlx=error",
        "tungstenite=info",
        "tokio_tungstenite=info",
        "bollard=info",
        "object_store=off",
        "sqlparser=off",
    ];
    let filter = quiet.into_iter().filter_map(|rule| rule.parse().ok()).fold(filter, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    match &*format() {
        "" | "text" => logs.with_ansi(stderr().is_terminal()).with_target(false).init(),
        "json" => logs.json().flatten_event(true).with_span_list(false).init(),
        _ => bail!("{FORMAT} must be text or json"),
    }
    Ok(())
}

/// Says why the process is exiting.
pub(crate) fn fatal(error: &anyhow::Error) {
    if format() == "json" {
        tracing::error!("{error:#}");
    } else {
        eprintln!("error: {error:#}");
    }
}

fn format() -> String {
    env::var(FORMAT).unwrap_or_default().trim().to_owned()
}
