//! Where spans and values go.
//!
//! Every raw value passes through this module and leaves it as a digest.

use std::sync::Arc;

use glassbox_dbom::{Callee, Digest};
use glassbox_values::{Digester, ValueError, ValueStore};
use opentelemetry::{
    Context, InstrumentationScope, KeyValue,
    global::BoxedTracer,
    trace::{SpanBuilder, SpanKind, TraceContextExt, Tracer, TracerProvider},
};
use serde::Serialize;
use serde_json::Value;

use crate::script::{Cue, Question, Script};
use crate::{Agent, Run, profile};

/// Why something was not recorded, or must not be done. No message holds a value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value's `Serialize` failed, or gave something that JSON cannot hold.
    #[error("a value cannot be written as JSON")]
    NotJson,
    /// The value store did not take a value.
    #[error(transparent)]
    Store(#[from] ValueError),
    /// The call changes something, and has no idempotency key.
    #[error("the tool needs an idempotency key")]
    NeedsIdempotencyKey,
    /// The call cannot be undone, and has no approval.
    #[error("the tool needs an approval")]
    NeedsApproval,
    /// The call may not be undoable, and would leave no record because its span is not sampled.
    #[error("the tool may be called only in a run that is being recorded")]
    NotRecording,
    /// The id of an earlier decision is empty, or too long for a URN.
    #[error("the id of the decision is empty or too long")]
    NotARunId,
    /// A replay was started with something else, or with a request in another version of the protocol.
    #[error("the input is not a replay request that this runtime knows")]
    NotARequest,
    /// In a replay, the agent asked for something that the original run did not, or used another value.
    #[error("the replay has no recorded answer for this")]
    NoRecordedAnswer,
    /// In a replay, a value does not fit the type that was asked for.
    #[error("a value in the request is not a {0}")]
    WrongType(&'static str),
}

/// Starts runs. Make one for the application; clones are cheap.
#[derive(Debug, Clone)]
pub struct Recorder {
    tracer: Arc<BoxedTracer>,
    store: Option<ValueStore>,
    pub(crate) digester: Digester,
    /// The recorded answers, in a replay.
    pub(crate) script: Option<Arc<Script>>,
}

impl Recorder {
    /// Records through `provider`, and keeps no values.
    pub fn new<P>(provider: &P) -> Self
    where
        P: TracerProvider<Tracer: Tracer<Span: Send + Sync + 'static> + Send + Sync + 'static>,
    {
        let scope = InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
            .with_version(env!("CARGO_PKG_VERSION"))
            .with_schema_url(profile::SCHEMA_URL)
            .build();
        Self {
            tracer: Arc::new(BoxedTracer::new(Box::new(provider.tracer_with_scope(scope)))),
            store: None,
            digester: Digester::PLAIN,
            script: None,
        }
    }

    /// Keeps each run's input, evidence, results of calls and output in the application's own store, for replay.
    #[must_use]
    pub fn with_value_store(self, store: ValueStore) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Digests values with `digester`. A keyed one makes them unguessable.
    #[must_use]
    pub fn with_digester(self, digester: Digester) -> Self {
        Self { digester, ..self }
    }

    /// Starts a run, in the current trace if there is one. `run_id` must name this decision alone.
    ///
    /// Keep data that may later be corrected out of `input`, and observe it as evidence instead: a replay
    /// is given the input unchanged. Within another run, use [`Run::start_child`].
    pub fn start(&self, agent: &Agent, run_id: impl Into<String>, input: &impl Serialize) -> Result<Run<'_>, Error> {
        Run::start(self, None, agent, run_id.into(), input)
    }

    /// Returns the context that holds the new span.
    pub(crate) fn start_span(
        &self,
        parent: &Context,
        name: String,
        kind: SpanKind,
        attributes: Vec<KeyValue>,
    ) -> Context {
        let span = SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes);
        parent.with_span(self.tracer.build_with_context(span, parent))
    }

    /// The recorded result of a call, in a replay.
    pub(crate) fn cue(&self, kind: Callee, name: &str, arguments: Digest) -> Result<Option<Cue<'_>>, Error> {
        let question = || Question::Call { kind, name: name.to_owned(), arguments };
        self.script.as_ref().map(|script| script.cue(&question())).transpose()
    }

    /// Digests a value, and stores it if there is a store.
    pub(crate) fn keep(&self, value: &Value) -> Result<Digest, Error> {
        Ok(self
            .store
            .as_ref()
            .map_or_else(|| Ok(self.digester.digest(value)), |store| store.put_by(&self.digester, value))?)
    }
}

/// Drops the serialiser's message, which may quote the value.
pub(crate) fn to_json(value: &impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value).map_err(|_| Error::NotJson)
}
