//! One decision, from its input to its output.
//!
//! A run counts its calls, child runs and evidence, and says so when it ends, which lets the receiver
//! prove that it has the whole run. Calls and child runs borrow the run, so none can outlast it.

use std::{
    any::type_name,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
};

use glassbox_dbom::Digest;
use opentelemetry::{Context, KeyValue, trace::SpanKind};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Agent, Call, Error, Evidence, Model, Recorder, Safeguards, Tool,
    profile::{RUN_ID, agent, optional},
    recorder::to_json,
    scope::Scope,
};

/// A decision being made. If it is dropped unfinished, by `?` or a panic, it ends as `CANCELLED`.
///
/// It may be shared between threads and held across an `await`.
#[derive(Debug)]
#[must_use = "a run that is dropped ends as CANCELLED"]
pub struct Run<'a> {
    pub(crate) id: String,
    is_child: bool,
    scope: Scope<'a>,
    tool_calls: AtomicI64,
    child_runs: AtomicI64,
    evidence_events: AtomicI64,
    ending: Ending,
}

#[derive(Debug, Clone, Copy)]
enum Ending {
    Succeeded(Digest),
    Abstained(Digest),
    Failed(&'static str),
    Cancelled,
}

impl<'a> Run<'a> {
    pub(crate) fn start(
        recorder: &'a Recorder,
        parent: Option<&Run<'_>>,
        agent: &Agent,
        id: String,
        input: &impl Serialize,
    ) -> Result<Self, Error> {
        let mut attributes = agent.attributes();
        attributes.push(KeyValue::new(RUN_ID, id.clone()));
        attributes.push(KeyValue::new(agent::INPUT_DIGEST, recorder.keep(&to_json(input)?)?.to_string()));
        attributes.extend(parent.map(|parent| KeyValue::new(agent::PARENT_RUN_ID, parent.id.clone())));
        attributes.extend(optional(agent::KEYED, recorder.digester.is_keyed().then_some("HMAC-SHA256")));
        let within = parent.map_or_else(Context::current, |parent| parent.context().clone());
        let scope = Scope::open(recorder, &within, (agent::OPERATION, SpanKind::Internal), &agent.id, attributes);
        Ok(Self {
            id,
            is_child: parent.is_some(),
            scope,
            tool_calls: 0.into(),
            child_runs: 0.into(),
            evidence_events: 0.into(),
            ending: Ending::Cancelled,
        })
    }

    /// Starts a run that is part of this one, and gets a receipt of its own.
    pub fn start_child(
        &self,
        agent: &Agent,
        run_id: impl Into<String>,
        input: &impl Serialize,
    ) -> Result<Run<'_>, Error> {
        let child = Run::start(self.recorder(), Some(self), agent, run_id.into(), input)?;
        self.child_runs.fetch_add(1, Relaxed);
        Ok(child)
    }

    /// Has the agent itself `fetch` a value, and records the read. In a replay, gives the value as corrected.
    ///
    /// Inside a tool, use [`Call::observe`].
    pub fn read<T, E>(&self, evidence: &Evidence, fetch: impl FnOnce() -> Result<T, E>) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<Error>,
    {
        if let Some(script) = &self.recorder().script {
            return Ok(script.cue(&evidence.question())?.take()?);
        }
        let value = fetch()?;
        self.observe(evidence, &value)?;
        Ok(value)
    }

    /// Records that the agent itself read `value`. An error means that the read is recorded without it.
    ///
    /// In a replay, any value but the request's is an error.
    pub fn observe(&self, evidence: &Evidence, value: &impl Serialize) -> Result<(), Error> {
        match &self.recorder().script {
            Some(script) => script.cue(&evidence.question())?.confirm(&to_json(value)?),
            None => self.observe_in(&self.scope, evidence, value),
        }
    }

    /// Records a dependency whose value is not at hand.
    pub fn declare(&self, evidence: &Evidence) {
        self.add_evidence(&self.scope, evidence.declared());
    }

    /// Begins a call to a model. `prompt` is all that its answer depends on, and only its digest is recorded.
    pub fn chat(&self, model: &Model, prompt: &impl Serialize) -> Result<Call<'_>, Error> {
        Call::model(self, model, self.recorder().digester.digest(&to_json(prompt)?))
    }

    /// Begins a call to a tool that needs no [`Safeguards`]. Do the tool's work only if this succeeds.
    pub fn call(&self, tool: &Tool, arguments: &impl Serialize) -> Result<Call<'_>, Error> {
        self.call_with(tool, arguments, Safeguards::default())
    }

    /// Begins a call. One that lacks what its effect demands is recorded as `BLOCKED`, and is an error.
    pub fn call_with(
        &self,
        tool: &Tool,
        arguments: &impl Serialize,
        safeguards: Safeguards<'_>,
    ) -> Result<Call<'_>, Error> {
        let arguments = self.recorder().digester.digest(&to_json(arguments)?);
        self.tool_calls.fetch_add(1, Relaxed);
        Call::tool(self, tool, arguments, safeguards)
    }

    /// The context to attach so that other instrumentation's spans, such as queries, belong to this run.
    pub fn context(&self) -> &Context {
        &self.scope.context
    }

    /// Ends the run with its decision. After an error, do not act on `output`.
    pub fn finish(self, output: &impl Serialize) -> Result<(), Error> {
        self.conclude(Ending::Succeeded, output)
    }

    /// Ends the run with an answer that declines to decide.
    pub fn abstain(self, output: &impl Serialize) -> Result<(), Error> {
        self.conclude(Ending::Abstained, output)
    }

    /// Ends the run as `FAILED`. Only the name of the error's type is recorded.
    pub fn fail<E: ?Sized>(mut self, _error: &E) {
        self.ending = Ending::Failed(type_name::<E>());
    }

    pub(crate) fn recorder(&self) -> &'a Recorder {
        self.scope.recorder
    }

    /// The read has happened, so it is recorded even if its value cannot be: recall must still find it.
    pub(crate) fn observe_in(&self, scope: &Scope, evidence: &Evidence, value: &impl Serialize) -> Result<(), Error> {
        let digest = to_json(value).and_then(|value| self.recorder().keep(&value));
        self.add_evidence(scope, evidence.observed(digest.as_ref().ok().copied()));
        digest.map(drop)
    }

    fn add_evidence(&self, scope: &Scope, attributes: Vec<KeyValue>) {
        self.evidence_events.fetch_add(1, Relaxed);
        scope.add_evidence(&self.id, attributes);
    }

    fn conclude(mut self, ending: fn(Digest) -> Ending, output: &impl Serialize) -> Result<(), Error> {
        let keep = |output| {
            let digest = self.recorder().keep(&output)?;
            if let Some(script) = self.recorder().script.as_ref().filter(|_| !self.is_child) {
                script.conclude(output);
            }
            Ok(digest)
        };
        let digest = to_json(output).and_then(keep);
        self.ending = digest.as_ref().map_or(Ending::Failed(type_name::<Error>()), |&digest| ending(digest));
        digest.map(drop)
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let (status, output, error_type) = match self.ending {
            Ending::Succeeded(output) => ("SUCCEEDED", Some(output), None),
            Ending::Abstained(output) => ("ABSTAINED", Some(output), None),
            Ending::Failed(error_type) => ("FAILED", None, Some(error_type)),
            Ending::Cancelled => ("CANCELLED", None, None),
        };
        let mut attributes = vec![
            KeyValue::new(agent::STATUS, status),
            KeyValue::new(agent::TOOL_CALLS, *self.tool_calls.get_mut()),
            KeyValue::new(agent::CHILD_RUNS, *self.child_runs.get_mut()),
            KeyValue::new(agent::EVIDENCE_EVENTS, *self.evidence_events.get_mut()),
        ];
        attributes.extend(output.map(|digest| KeyValue::new(agent::OUTPUT_DIGEST, digest.to_string())));
        self.scope.close(error_type, attributes);
    }
}
