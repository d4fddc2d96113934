//! One call to a model: an ordinary `chat` span of the `GenAI` conventions, without the prompt or the answer.

use std::any::type_name;

use opentelemetry::{Context, KeyValue, trace::SpanKind};

use crate::{
    Model, Run,
    profile::{RUN_ID, model},
    scope::Scope,
};

/// A model at work. If it is dropped unfinished, by `?` or a panic, it ends as an error.
#[derive(Debug)]
#[must_use = "a model call that is dropped ends as an error"]
pub struct ModelCall<'a> {
    scope: Scope<'a>,
    error_type: Option<&'static str>,
}

impl<'a> ModelCall<'a> {
    pub(crate) fn begin(run: &'a Run<'_>, model: &Model) -> Self {
        let mut attributes = model.attributes();
        attributes.push(KeyValue::new(RUN_ID, run.id.clone()));
        let operation = (model::OPERATION, SpanKind::Client);
        let scope = Scope::open(run.recorder(), run.context(), operation, &model.id, attributes);
        Self { scope, error_type: Some("Unfinished") }
    }

    /// The context to attach so that other instrumentation's spans, such as requests, belong to this call.
    pub fn context(&self) -> &Context {
        &self.scope.context
    }

    /// Ends the call as answered.
    pub fn finish(mut self) {
        self.error_type = None;
    }

    /// Ends the call as an error. Only the name of the error's type is recorded.
    pub fn fail<E: ?Sized>(mut self, _error: &E) {
        self.error_type = Some(type_name::<E>());
    }
}

impl Drop for ModelCall<'_> {
    fn drop(&mut self) {
        self.scope.close(self.error_type, Vec::new());
    }
}
