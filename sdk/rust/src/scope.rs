//! What runs and calls have in common: a span, and the evidence observed while it is open.

use std::sync::{Mutex, PoisonError};

use opentelemetry::{
    Context, KeyValue,
    trace::{SpanKind, Status, TraceContextExt},
};

use crate::{Recorder, profile};

/// The stock SDK keeps 128 events on a span, and other instrumentation may add some.
const EVIDENCE_PER_SPAN: usize = 100;

#[derive(Debug)]
pub(crate) struct Scope<'a> {
    pub recorder: &'a Recorder,
    pub context: Context,
    reads: Mutex<Reads>,
}

#[derive(Debug, Default)]
struct Reads {
    count: usize,
    /// The span that takes evidence once the scope's own has had its share.
    overflow: Option<Context>,
}

impl<'a> Scope<'a> {
    pub fn open(
        recorder: &'a Recorder,
        parent: &Context,
        (operation, kind): (&'static str, SpanKind),
        subject: &str,
        mut attributes: Vec<KeyValue>,
    ) -> Self {
        attributes.push(KeyValue::new(profile::OPERATION, operation));
        let context = recorder.start_span(parent, format!("{operation} {subject}"), kind, attributes);
        Self { recorder, context, reads: Mutex::default() }
    }

    /// An event that the SDK drops costs the whole run, so those that might be go on spans below.
    pub fn add_evidence(&self, run_id: &str, attributes: Vec<KeyValue>) {
        let mut reads = self.reads.lock().unwrap_or_else(PoisonError::into_inner);
        if reads.count > 0 && reads.count.is_multiple_of(EVIDENCE_PER_SPAN) {
            let run = vec![KeyValue::new(profile::RUN_ID, run_id.to_owned())];
            let next = self.recorder.start_span(&self.context, profile::evidence::SPAN.into(), SpanKind::Internal, run);
            if let Some(full) = reads.overflow.replace(next) {
                full.span().end();
            }
        }
        reads.overflow.as_ref().unwrap_or(&self.context).span().add_event(profile::evidence::EVENT, attributes);
        reads.count += 1;
    }

    /// Ends the span. It has the status `ERROR` exactly when it has an error type.
    pub fn close(&mut self, error_type: Option<&'static str>, attributes: Vec<KeyValue>) {
        if let Some(overflow) = &self.reads.get_mut().unwrap_or_else(PoisonError::into_inner).overflow {
            overflow.span().end();
        }
        let span = self.context.span();
        span.set_attributes(attributes);
        if let Some(error_type) = error_type {
            span.set_attribute(KeyValue::new(profile::ERROR_TYPE, error_type));
            span.set_status(Status::error(""));
        }
        span.end();
    }
}
