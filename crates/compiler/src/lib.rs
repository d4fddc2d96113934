//! Spans to runs to receipts.
//!
//! Exporters batch: one request holds many runs, one run spans many requests, and children arrive
//! before their parents. So compiling has three steps, and what lies between them can be stored:
//!
//! 1. [`reduce`] keeps an allow-list of facts from each [`Span`], as one [`Fragment`] a trace.
//! 2. [`assemble`] finds the runs in all of a trace's fragments, whatever their order.
//! 3. [`Run::compile`] states one run as a receipt's payload.

mod assemble;
mod attributes;
mod compile;
mod fact;
mod profile;
mod reduce;
mod refusal;
mod span;

pub use assemble::{Assembly, Run, assemble};
pub use fact::{Fragment, Settings};
pub use profile::SCHEMA_URL;
pub use reduce::{Reduced, reduce};
pub use refusal::{Defect, Refusal};
pub use span::{Attribute, Event, Span, SpanKind};
