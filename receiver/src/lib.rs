//! OTLP ingest.
//!
//! A 200 means that every run completed by the request is registered, published and read back, and
//! that every other span is durable. A 503 means "send it again", and what was taken in is finished
//! even if the sender never does. Requests that arrive together share their transactions and their
//! calls to DataHub.

mod assets;
mod batcher;
mod grpc;
mod http;
mod ingest;
mod options;
pub mod otlp;
mod server;
mod upkeep;

pub use assets::Assets;
pub use ingest::{Error, Ingest};
pub use options::{ConfigFile, Limits, Ports};
pub use server::{Listeners, router};
pub use upkeep::{Drained, drain, upkeep};
