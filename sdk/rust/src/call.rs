//! One call to a tool, and the check that comes before it.
//!
//! Holding a [`Call`] is the permission to do the tool's work: a call that fails the check is recorded
//! and never handed out.

use std::any::type_name;

use glassbox_dbom::Digest;
use opentelemetry::{
    Context, KeyValue,
    trace::{SpanKind, TraceContextExt},
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Effect, Error, Evidence, Run, Tool,
    profile::{RUN_ID, tool},
    recorder::to_json,
    scope::Scope,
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

/// A tool at work. If it is dropped unfinished, by `?` or a panic, it ends as `FAILED`.
#[derive(Debug)]
#[must_use = "a call that is dropped ends as FAILED"]
pub struct Call<'a> {
    run: &'a Run<'a>,
    scope: Scope<'a>,
    ending: Ending,
}

#[derive(Debug, Clone, Copy)]
enum Ending {
    Succeeded(Option<Digest>),
    Failed(&'static str),
    Blocked,
}

impl<'a> Call<'a> {
    pub(crate) fn begin(
        run: &'a Run<'_>,
        tool: &Tool,
        arguments: &Value,
        safeguards: Safeguards<'_>,
    ) -> Result<Self, Error> {
        let safeguards = safeguards.given();
        let digester = &run.recorder().digester;
        let key = safeguards.idempotency_key.map(|key| digester.digest(&key.into()));
        let mut attributes = tool.attributes();
        attributes.push(KeyValue::new(RUN_ID, run.id.clone()));
        attributes.push(KeyValue::new(tool::INPUT_DIGEST, digester.digest(arguments).to_string()));
        attributes.extend(key.map(|digest| KeyValue::new(tool::IDEMPOTENCY_KEY, digest.to_string())));
        attributes.extend(safeguards.approval_id.map(|id| KeyValue::new(tool::APPROVAL_ID, id.to_owned())));

        let scope =
            Scope::open(run.recorder(), run.context(), (tool::OPERATION, SpanKind::Internal), &tool.id, attributes);
        let recording = scope.context.span().is_recording() && scope.context.span().span_context().is_sampled();
        let mut call = Self { run, scope, ending: Ending::Blocked };
        safeguards.permit(tool.effect, recording)?;
        call.ending = Ending::Failed("Unfinished");
        Ok(call)
    }

    /// Records that the tool read `value`. An error means that the read is recorded without it.
    pub fn observe(&self, evidence: &Evidence, value: &impl Serialize) -> Result<(), Error> {
        self.run.observe_in(&self.scope, evidence, value)
    }

    /// The context to attach so that other instrumentation's spans, such as queries, belong to this call.
    pub fn context(&self) -> &Context {
        &self.scope.context
    }

    /// Ends the call as `SUCCEEDED`, even if its result cannot be kept: the work has been done.
    pub fn finish(mut self, result: &impl Serialize) -> Result<(), Error> {
        let digest = to_json(result).and_then(|result| self.run.recorder().keep(&result));
        self.ending = Ending::Succeeded(digest.as_ref().ok().copied());
        digest.map(drop)
    }

    /// Ends the call as `FAILED`. Only the name of the error's type is recorded.
    pub fn fail<E: ?Sized>(mut self, _error: &E) {
        self.ending = Ending::Failed(type_name::<E>());
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let (status, result, error_type) = match self.ending {
            Ending::Succeeded(result) => ("SUCCEEDED", result, None),
            Ending::Failed(error_type) => ("FAILED", None, Some(error_type)),
            Ending::Blocked => ("BLOCKED", None, Some("PolicyViolationError")),
        };
        let mut attributes = vec![KeyValue::new(tool::STATUS, status)];
        attributes.extend(result.map(|digest| KeyValue::new(tool::OUTPUT_DIGEST, digest.to_string())));
        self.scope.close(error_type, attributes);
    }
}
