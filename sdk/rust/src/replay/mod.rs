//! Makes a decision again, inside the replay image.
//!
//! The image's command is started once for each decision, with a request on standard input. It runs the
//! same function as in production, on the replay's recorder. That exports nothing, and answers
//! [`Call::perform`](crate::Call::perform) and [`Run::read`](crate::Run::read) from the request, as corrected.
//!
//! ```no_run
//! use glassbox_sdk::{Error, Recorder, Replay};
//!
//! # fn price(recorder: &Recorder, order: String) -> Result<f64, Error> { Ok(0.0) }
//! fn main() -> Result<std::process::ExitCode, Error> {
//!     let replay = Replay::read(std::io::stdin())?;
//!     let _reported_below = price(replay.recorder(), replay.input()?);
//!     Ok(replay.report(std::io::stdout()))
//! }
//! ```

#[cfg(test)]
mod tests;

use std::io::{BufReader, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;

use glassbox_values::Digester;
use opentelemetry::trace::noop::NoopTracerProvider;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::script::{Line, Script, decode};
use crate::{Error, Recorder};

const PROTOCOL: &str = "glassbox.replay.v1";

/// The exit status that the host reports as `NO_RECORDED_ANSWER`.
const NO_RECORDED_ANSWER: u8 = 69;

/// One decision to make again. It holds raw values, so it is not `Debug`.
pub struct Replay {
    agent: String,
    input: Value,
    script: Arc<Script>,
    recorder: Recorder,
}

#[derive(Deserialize)]
struct Request {
    protocol: String,
    agent: String,
    input: Value,
    evidence: Vec<Line>,
    calls: Vec<Line>,
    digest_key: Option<String>,
}

impl Replay {
    /// Reads one request, to the end of `source`.
    pub fn read(source: impl Read) -> Result<Self, Error> {
        let request = serde_json::from_reader::<_, Request>(BufReader::new(source)).ok();
        let request = request.filter(|request| request.protocol == PROTOCOL).ok_or(Error::NotARequest)?;
        let digester = request.digest_key.map_or(Ok(Digester::PLAIN), |key| Digester::keyed(key.as_bytes()));
        let script = Arc::new(Script::new(request.evidence.into_iter().chain(request.calls)));
        let mut recorder =
            Recorder::new(&NoopTracerProvider::new()).with_digester(digester.or(Err(Error::NotARequest))?);
        recorder.script = Some(script.clone());
        Ok(Self { agent: request.agent, input: request.input, script, recorder })
    }

    /// The id of the agent that made the decision.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The run's input.
    pub fn input<T: DeserializeOwned>(&self) -> Result<T, Error> {
        decode(&self.input)
    }

    /// The recorder to run the agent on.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Writes the output with which the run finished. Exit with the status that this returns.
    #[must_use]
    pub fn report(self, to: impl Write) -> ExitCode {
        match self.script.outcome() {
            Ok(Some(output)) if serde_json::to_writer(to, &output).is_ok() => ExitCode::SUCCESS,
            Ok(_) => ExitCode::FAILURE,
            Err(_) => NO_RECORDED_ANSWER.into(),
        }
    }
}
