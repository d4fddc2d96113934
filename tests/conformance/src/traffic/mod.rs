//! Recorded exports, sent as they were recorded to a real receiver whose catalog holds the shop's tables.

mod runs;

use std::fs;
use std::path::Path;

use anyhow::{Context as _, ensure};
use glassbox_receiver::Limits;
use glassbox_service::Guard;
use glassbox_state::{Location, Store};
use glassbox_test_rig::{Exporter, shop};
use serde::Deserialize;

use self::runs::ExpectedRun;
use crate::tally::{Outcomes, Verdict};

/// A source is one recording, or a list of independent cases.
#[derive(Deserialize)]
#[serde(untagged)]
enum Source {
    Cases { cases: Vec<Recording> },
    Whole(Recording),
}

#[derive(Deserialize)]
struct Recording {
    #[serde(alias = "source")]
    case: String,
    /// Text that is in every raw value.
    canary: Option<String>,
    #[serde(default)]
    environment: Environment,
    requests: Vec<Request>,
    runs: Vec<ExpectedRun>,
}

#[derive(Default, Deserialize)]
struct Environment {
    #[serde(rename = "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")]
    length_limit: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    file: String,
    content_type: String,
    content_encoding: Option<String>,
}

pub fn run(folder: &Path) -> anyhow::Result<Outcomes> {
    let recordings = match serde_json::from_slice(&fs::read(folder.join("expect.json"))?)? {
        Source::Cases { cases } => cases,
        Source::Whole(recording) => vec![recording],
    };
    let runtime = tokio::runtime::Runtime::new()?;
    Ok(recordings.iter().map(|it| (it.case.clone(), runtime.block_on(check(folder, it)))).collect())
}

async fn check(folder: &Path, recording: &Recording) -> anyhow::Result<Verdict> {
    let (site, data) = (shop::site().await?, tempfile::tempdir()?);
    let store = Store::open(&Location::Sqlite(data.path().join("state.sqlite3"))).await?;
    let replica = site.replica(store, shop::config(""), Guard::OPEN, Limits::default()).await?;
    for request in &recording.requests {
        send(&replica.exporter, folder, request).await.with_context(|| request.file.clone())?;
    }

    let length_limit = recording.environment.length_limit.as_deref().map(str::parse).transpose()?;
    runs::check(&replica.receipts().await?, &recording.runs, length_limit)?;
    // The database holds all that was staged or signed, and all that was published is made from it.
    if let Some(canary) = &recording.canary {
        for file in fs::read_dir(data.path())? {
            let content = String::from_utf8_lossy(&fs::read(file?.path())?).to_lowercase();
            ensure!(!content.contains(&canary.to_lowercase()), "a raw value reached the database");
        }
    }
    Ok(Verdict::Passed)
}

async fn send(exporter: &Exporter, folder: &Path, request: &Request) -> anyhow::Result<()> {
    let (body, coding) = (fs::read(folder.join(&request.file))?, request.content_encoding.as_deref());
    let answer = if request.content_type.starts_with("application/grpc") {
        exporter.grpc(coding.map(|coding| ("grpc-encoding", coding)).as_slice(), &body).await?
    } else {
        let headers = [("content-type", &*request.content_type), ("content-encoding", coding.unwrap_or("identity"))];
        exporter.post("/v1/traces", &headers, body).await?
    };
    ensure!(answer.is_full_success(), "answered {}: {}", answer.status, answer.text());
    Ok(())
}
