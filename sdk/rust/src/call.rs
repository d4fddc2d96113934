//! One call to a tool or a model, and the check that comes before it.
//!
//! Holding a [`Call`] is the permission to do the work: a call that fails the check is recorded and never
//! handed out. A model's call is an ordinary `chat` span of the `GenAI` conventions, with two digests.

use std::any::type_name;

use glassbox_dbom::{Callee, Digest};
use opentelemetry::{
    Context, KeyValue,
    trace::{SpanKind, TraceContextExt},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Effect, Error, Evidence, Model, Run, Tool,
    profile::{RUN_ID, model, optional, tool},
    recorder::to_json,
    scope::Scope,
    script::Cue,
};

/// What a call that changes something must bring. An empty string counts as none.
#[derive(Clone, Copy, Default)]
pub struct Safeguards<'a> {
    /// The key under which the tool does its work only once. It is recorded as a digest.
    pub idempotency_key: Option<&'a str>,
    /// The id of the approval for this call. It is recorded as it is.
    pub approval_id: Option<&'a str>,
}

impl Safeguards<'_> {
    fn given(self) -> Self {
        Self {
            idempotency_key: self.idempotency_key.filter(|key| !key.is_empty()),
            approval_id: self.approval_id.filter(|id| !id.is_empty()),
        }
    }

    fn permit(self, effect: Effect, recording: bool) -> Result<(), Error> {
        match effect {
            Effect::Reversible | Effect::Irreversible if self.idempotency_key.is_none() => {
                Err(Error::NeedsIdempotencyKey)
            }
            Effect::Irreversible if self.approval_id.is_none() => Err(Error::NeedsApproval),
            Effect::Irreversible | Effect::Unknown if !recording => Err(Error::NotRecording),
            _ => Ok(()),
        }
    }
}

/// A tool or a model at work. If it is dropped unfinished, by `?` or a panic, it has failed.
#[derive(Debug)]
#[must_use = "a call that is dropped has failed"]
pub struct Call<'a> {
    run: &'a Run<'a>,
    callee: Callee,
    scope: Scope<'a>,
    ending: Ending,
    /// Its recorded result, in a replay.
    cue: Option<Cue<'a>>,
}

#[derive(Debug, Clone, Copy)]
enum Ending {
    Succeeded(Option<Digest>),
    Failed(&'static str),
    Blocked,
}

const UNFINISHED: Ending = Ending::Failed("Unfinished");

impl<'a> Call<'a> {
    pub(crate) fn tool(
        run: &'a Run<'_>,
        tool: &Tool,
        arguments: Digest,
        safeguards: Safeguards<'_>,
    ) -> Result<Self, Error> {
        let cue = run.recorder().cue(Callee::Tool, &tool.id, arguments)?;
        let safeguards = safeguards.given();
        let key = safeguards.idempotency_key.map(|key| run.recorder().digester.digest(&key.into()));
        let mut attributes = tool.attributes();
        attributes.push(KeyValue::new(RUN_ID, run.id.clone()));
        attributes.push(KeyValue::new(tool::INPUT_DIGEST, arguments.to_string()));
        attributes.extend(optional(tool::IDEMPOTENCY_KEY, key));
        attributes.extend(optional(tool::APPROVAL_ID, safeguards.approval_id));

        let scope =
            Scope::open(run.recorder(), run.context(), (tool::OPERATION, SpanKind::Internal), &tool.id, attributes);
        let recording = scope.context.span().is_recording() && scope.context.span().span_context().is_sampled();
        let mut call = Self { run, callee: Callee::Tool, scope, ending: Ending::Blocked, cue };
        safeguards.permit(tool.effect, recording)?;
        call.ending = UNFINISHED;
        Ok(call)
    }

    pub(crate) fn model(run: &'a Run<'_>, model: &Model, prompt: Digest) -> Result<Self, Error> {
        let cue = run.recorder().cue(Callee::Model, &model.id, prompt)?;
        let mut attributes = model.attributes();
        attributes.push(KeyValue::new(RUN_ID, run.id.clone()));
        attributes.push(KeyValue::new(model::INPUT_DIGEST, prompt.to_string()));
        let scope =
            Scope::open(run.recorder(), run.context(), (model::OPERATION, SpanKind::Client), &model.id, attributes);
        Ok(Self { run, callee: Callee::Model, scope, ending: UNFINISHED, cue })
    }

    /// Does the `work` and records what came of it. In a replay, gives the recorded result and does nothing.
    pub fn perform<T, E>(self, work: impl FnOnce(&Self) -> Result<T, E>) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<Error>,
    {
        if let Some(cue) = &self.cue {
            return Ok(cue.take()?);
        }
        let outcome = work(&self);
        self.settle(outcome)
    }

    /// Like [`Call::perform`], for work that is asynchronous.
    pub async fn perform_async<T, E>(self, work: impl AsyncFnOnce(&Self) -> Result<T, E>) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<Error>,
    {
        if let Some(cue) = &self.cue {
            return Ok(cue.take()?);
        }
        let outcome = work(&self).await;
        self.settle(outcome)
    }

    /// Records that the call read `value`. An error means that the read is recorded without it.
    pub fn observe(&self, evidence: &Evidence, value: &impl Serialize) -> Result<(), Error> {
        self.run.observe_in(&self.scope, evidence, value)
    }

    /// The context to attach so that other instrumentation's spans, such as queries, belong to this call.
    pub fn context(&self) -> &Context {
        &self.scope.context
    }

    /// Ends the call as a success, even if its result cannot be kept: the work has been done.
    ///
    /// In a replay, any result but the recorded one is an error.
    pub fn finish(mut self, result: &impl Serialize) -> Result<(), Error> {
        let kept = |result: Value| {
            self.cue.iter().try_for_each(|cue| cue.confirm(&result))?;
            self.run.recorder().keep(&result)
        };
        let digest = to_json(result).and_then(kept);
        self.ending = Ending::Succeeded(digest.as_ref().ok().copied());
        digest.map(drop)
    }

    /// Ends the call as a failure. Only the name of the error's type is recorded.
    pub fn fail<E: ?Sized>(mut self, _error: &E) {
        self.ending = Ending::Failed(type_name::<E>());
    }

    fn settle<T: Serialize, E: From<Error>>(self, outcome: Result<T, E>) -> Result<T, E> {
        match &outcome {
            Ok(result) => self.finish(result)?,
            Err(error) => self.fail(error),
        }
        outcome
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let (status, result, error_type) = match self.ending {
            Ending::Succeeded(result) => ("SUCCEEDED", result, None),
            Ending::Failed(error_type) => ("FAILED", None, Some(error_type)),
            Ending::Blocked => ("BLOCKED", None, Some("PolicyViolationError")),
        };
        let attributes = match self.callee {
            Callee::Tool => [optional(tool::STATUS, Some(status)), optional(tool::OUTPUT_DIGEST, result)],
            Callee::Model => [None, optional(model::OUTPUT_DIGEST, result)],
        };
        self.scope.close(error_type, attributes.into_iter().flatten().collect());
    }
}
