//! Spans to runs to receipts.
//!
//! Exporters batch: one request holds many runs, one run spans many requests, and children arrive
//! before their parents. So compiling has three steps, and what lies between them can be stored:
//!
//! 1. [`reduce`] keeps an allow-list of facts from each [`Span`], as one [`Fragment`] a trace.
//! 2. [`assemble`] finds the runs in a trace's fragments, whatever their order.
//! 3. [`Run::compile`] states one run as a receipt's payload, given what the [`Catalog`] holds.
//!
//! A receipt depends on the spans in and below its run and on no others, and a span shows by itself
//! whether it starts a run. So no later span can take a run back or change one that it is not part of.

mod advice;
mod answers;
mod assemble;
mod attributes;
mod catalog;
mod compile;
mod components;
mod config;
mod database;
mod dialect;
mod events;
mod fact;
mod fragment;
mod profile;
mod reads;
mod reduce;
mod refusal;
mod run;
mod search;
mod sender;
mod span;
mod tree;

pub use advice::Advice;
pub use assemble::{Assembly, assemble};
pub use catalog::Catalog;
pub use config::{Config, ConfigError};
pub use events::{EventError, RuntimeEvents};
pub use fragment::{Fragment, Settings};
pub use profile::SCHEMA_URL;
pub use reduce::{Reduced, reduce};
pub use refusal::{Defect, Refusal};
pub use run::Run;
pub use search::{Key, Search};
pub use sender::{Sender, Team, Teams};
pub use span::{Attribute, Event, Span, SpanKind};
