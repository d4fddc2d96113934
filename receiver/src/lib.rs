//! OTLP ingest.
//!
//! A 200 means that every run completed by the request is registered, published and read back, and
//! that every other span is durable. A 503 means "send it again", and what was taken in is finished
//! even if the sender never does. Requests that arrive together share their transactions and their
//! calls to DataHub.

mod assets;
mod batcher;
mod http;
mod ingest;
pub mod otlp;
mod upkeep;

pub use http::{Limits, router};
pub use ingest::{Error, Ingest};
pub use upkeep::{Drained, drain, upkeep};
