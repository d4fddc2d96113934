//! Where spans and values go.
//!
//! Every raw value passes through this module and leaves it as a digest.

use std::sync::Arc;

use glassbox_dbom::{Digest, value_digest};
use glassbox_values::{ValueError, ValueStore};
use opentelemetry::{
    Context, InstrumentationScope, KeyValue,
    global::BoxedTracer,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use serde::Serialize;
use serde_json::Value;

use crate::{Agent, Evidence, Run, profile};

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
}

/// Starts runs. Make one for the application; clones are cheap.
#[derive(Debug, Clone)]
pub struct Recorder {
    tracer: Arc<BoxedTracer>,
    store: Option<ValueStore>,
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
        Self { tracer: Arc::new(BoxedTracer::new(Box::new(provider.tracer_with_scope(scope)))), store: None }
    }

    /// Keeps each run's input, evidence and output in the application's own store, for replay.
    #[must_use]
    pub fn with_value_store(self, store: ValueStore) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Starts a run, in the current trace if there is one. `run_id` must name this decision alone.
    ///
    /// Keep data that may later be corrected out of `input`, and observe it as evidence instead: a replay
    /// is given the input unchanged. Within another run, use [`Run::start_child`].
    pub fn start(&self, agent: &Agent, run_id: impl Into<String>, input: &impl Serialize) -> Result<Run<'_>, Error> {
        Run::start(self, None, agent, run_id.into(), input)
    }

    /// Returns the context that holds the new span.
    pub(crate) fn open(
        &self,
        parent: &Context,
        operation: &'static str,
        subject: &str,
        mut attributes: Vec<KeyValue>,
    ) -> Context {
        attributes.push(KeyValue::new(profile::OPERATION, operation));
        let span = SpanBuilder::from_name(format!("{operation} {subject}"))
            .with_kind(SpanKind::Internal)
            .with_attributes(attributes);
        parent.with_span(self.tracer.build_with_context(span, parent))
    }

    /// The read has happened, so it is recorded even if its value cannot be: recall must still find it.
    pub(crate) fn observe(&self, on: &Context, evidence: &Evidence, value: &impl Serialize) -> Result<(), Error> {
        let value = to_json(value);
        on.span().add_event(profile::evidence::EVENT, evidence.attributes(value.as_ref().ok().map(value_digest)));
        self.keep(&value?).map(drop)
    }

    /// Digests a value, and stores it if there is a store.
    pub(crate) fn keep(&self, value: &Value) -> Result<Digest, Error> {
        Ok(self.store.as_ref().map_or_else(|| Ok(value_digest(value)), |store| store.put(value))?)
    }
}

/// Drops the serialiser's message, which may quote the value.
pub(crate) fn to_json(value: &impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value).map_err(|_| Error::NotJson)
}

/// Ends the span of `context`. It has the status `ERROR` exactly when it has an error type.
pub(crate) fn close(context: &Context, error_type: Option<&'static str>, attributes: Vec<KeyValue>) {
    let span = context.span();
    span.set_attributes(attributes);
    if let Some(error_type) = error_type {
        span.set_attribute(KeyValue::new(profile::ERROR_TYPE, error_type));
        span.set_status(Status::error(""));
    }
    span.end();
}
