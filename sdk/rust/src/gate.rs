//! "May I still act on this decision?" A failure to ask is an answer too, and never a yes.

use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::redirect::Policy;
use serde::Deserialize;
use serde_json::json;

/// A client of GlassBox's gate.
#[derive(Clone)]
#[must_use]
pub struct Gate {
    url: String,
    token: Option<String>,
    max_lag: Option<Duration>,
    require_whole: bool,
    timeout: Duration,
}

/// Whether a decision may still be acted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Answer {
    /// Nothing that it rests on had changed, as of a recent time.
    Yes,
    /// It is held, replaced or over.
    No,
    /// It cannot be told.
    Unproven,
}

/// The answer on one run.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[must_use = "the gate stops nothing by itself"]
pub struct Ruling {
    /// The run.
    pub run_id: String,
    /// The answer.
    pub answer: Answer,
    /// All that stands in the way of a yes: the gate's codes, or `GATE_UNAVAILABLE`.
    pub reasons: Vec<String>,
    /// The receipt that replaces the decision, if it was recovered.
    pub superseded_by: Option<String>,
    /// Why the gate gave no answer, if it gave none.
    #[serde(skip)]
    pub failure: Option<String>,
}

#[derive(Deserialize)]
struct Rulings {
    decisions: Vec<Ruling>,
}

impl Ruling {
    /// Whether the decision may be acted on.
    pub fn is_yes(&self) -> bool {
        self.answer == Answer::Yes
    }
}

impl Gate {
    /// The gate of the API at `url`, such as `http://127.0.0.1:8788`.
    pub fn new(url: &str) -> Self {
        let url = format!("{}/api/v1/gate", url.trim_end_matches('/'));
        Self { url, token: None, max_lag: None, require_whole: false, timeout: Duration::from_secs(10) }
    }

    /// Sends the API's bearer token.
    pub fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.trim().to_owned()), ..self }
    }

    /// How far behind the change log may be, in whole seconds. The default is a minute.
    pub fn with_max_lag(self, max_lag: Duration) -> Self {
        Self { max_lag: Some(max_lag), ..self }
    }

    /// How long to wait for an answer. The default is ten seconds.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Also demands proof that every span of each run arrived.
    pub fn requiring_whole_runs(self) -> Self {
        Self { require_whole: true, ..self }
    }

    /// Asks about one run. It blocks, so async code should call it through `spawn_blocking`.
    pub fn check(&self, run_id: &str) -> Ruling {
        self.check_all(&[run_id]).remove(0)
    }

    /// Asks about up to 1,000 runs. There is a ruling for each, in order.
    pub fn check_all(&self, run_ids: &[&str]) -> Vec<Ruling> {
        // The blocking client refuses to run on an async runtime's thread.
        let answered = std::thread::scope(|scope| scope.spawn(|| self.ask(run_ids)).join());
        answered.unwrap_or_else(|_| Err("the HTTP client failed".to_owned())).unwrap_or_else(|failure| {
            let unproven = |run_id: &&str| Ruling {
                run_id: (*run_id).to_owned(),
                answer: Answer::Unproven,
                reasons: vec!["GATE_UNAVAILABLE".to_owned()],
                superseded_by: None,
                failure: Some(failure.clone()),
            };
            run_ids.iter().map(unproven).collect()
        })
    }

    fn ask(&self, run_ids: &[&str]) -> Result<Vec<Ruling>, String> {
        #[allow(deprecated, reason = "the rest of GlassBox is built on ring too")]
        let _the_applications_own = rustls::crypto::ring::default_provider().install_default();
        let describe = |error: reqwest::Error| error.without_url().to_string();
        let client = Client::builder().timeout(self.timeout).redirect(Policy::none()).build().map_err(describe)?;
        let max_lag = self.max_lag.map(|lag| lag.as_secs());
        let question = json!({"run_ids": run_ids, "max_lag_seconds": max_lag, "require_whole": self.require_whole});
        let request = self.token.iter().fold(client.post(&self.url).json(&question), RequestBuilder::bearer_auth);
        let response = request.send().map_err(describe)?;
        if response.status() != 200 {
            return Err(format!("the gate answered {}", response.status()));
        }
        let Rulings { decisions } = response.json().map_err(describe)?;
        let as_asked = decisions.iter().map(|it| &it.run_id).eq(run_ids);
        as_asked.then_some(decisions).ok_or_else(|| "the answer is not about these runs".to_owned())
    }
}
