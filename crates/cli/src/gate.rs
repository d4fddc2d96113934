//! `glassbox gate`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use glassbox_datahub::{Url, http_client};
use glassbox_dbom::Name;
use glassbox_forensics::{Forensics, GateAnswer, GateQuestion, GateRuling, Surroundings};
use glassbox_service::{PolicyFile, StateArgs, plain_url, secret};
use secrecy::ExposeSecret as _;

use crate::output::{self, Format};

const PAUSE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Gate {
    /// The runs to ask about
    #[arg(required = true, value_name = "RUN_ID")]
    runs: Vec<Name>,
    /// How far behind the change log may be [default: 60]
    #[arg(long, value_name = "SECONDS")]
    max_lag_seconds: Option<u64>,
    /// Also demand proof that every span of each run arrived
    #[arg(long)]
    require_whole: bool,
    /// Keep asking for this long while the answer is unproven
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait_seconds: u64,
    /// Ask this API, with the token in `GLASSBOX_API_TOKEN`, in place of the database
    #[arg(long, env = "GLASSBOX_API_URL", value_name = "URL", value_parser = plain_url)]
    api_url: Option<Url>,
    /// The policy that lists the keys trusted to sign receipts [default: the data directory's]
    #[arg(long, env = "GLASSBOX_SIGNER_TRUST_POLICY_PATH", value_name = "FILE")]
    signer_trust_policy: Option<std::path::PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    state: StateArgs,
}

impl Gate {
    /// Exits 0 for yes, 1 for no and 2 for unproven, as it does when it cannot ask.
    pub async fn run(self, stop: &tokio_util::sync::CancellationToken) -> anyhow::Result<ExitCode> {
        let (began, patience) = (Instant::now(), Duration::from_secs(self.wait_seconds));
        let Self { max_lag_seconds, require_whole, .. } = self;
        let question = GateQuestion { run_ids: self.runs.clone(), max_lag_seconds, require_whole };
        let ruling = loop {
            let ruling = self.ask(&question).await.context("the gate gave no answer")?;
            if ruling.answer != GateAnswer::Unproven || began.elapsed() >= patience || stop.is_cancelled() {
                break ruling;
            }
            tokio::time::sleep(PAUSE).await;
        };
        ensure!(ruling.decisions.iter().map(|it| &it.run_id).eq(&self.runs), "the answer is not about these runs");
        if self.format.is_json() { output::json(&ruling) } else { output::line(for_people(&ruling)) }?;
        Ok(ExitCode::from(match ruling.answer {
            GateAnswer::Yes => 0,
            GateAnswer::No => 1,
            GateAnswer::Unproven => 2,
        }))
    }

    async fn ask(&self, question: &GateQuestion) -> anyhow::Result<GateRuling> {
        let Some(url) = &self.api_url else {
            let in_data_dir =
                self.state.data_dir.clone().map(|it| crate::data_dir::DataDir(it).signers()).filter(|it| it.exists());
            let signers = self.signer_trust_policy.clone().or(in_data_dir).map(PolicyFile::new);
            let (store, surroundings) = (self.state.open().await?, Surroundings::default());
            return Ok(Forensics { store, signers, approvers: None, surroundings }.gate(question.clone()).await?);
        };
        let request = http_client()?.post(format!("{}/api/v1/gate", url.as_str().trim_end_matches('/'))).json(question);
        let request =
            secret("GLASSBOX_API_TOKEN")?.iter().fold(request, |it, token| it.bearer_auth(token.expose_secret()));
        let response = request.send().await?;
        ensure!(response.status() == 200, "the API answered {}", response.status());
        Ok(response.json().await?)
    }
}

fn for_people(ruling: &GateRuling) -> String {
    let mut rows = Vec::new();
    for run in &ruling.decisions {
        let mut reasons = run.reasons.iter().map(|reason| format!("{reason}: {}", reason.in_words()));
        rows.push([run.run_id.to_string(), run.answer.to_string(), reasons.next().unwrap_or_default()]);
        rows.extend(reasons.map(|reason| [String::new(), String::new(), reason]));
    }
    let as_of =
        ruling.as_of.map_or_else(|| "has never been read to its end".to_owned(), |it| format!("is read until {it:.0}"));
    format!("{}\n\nThe change log {as_of}.", output::table(["RUN", "ANSWER", "REASON"], rows))
}
