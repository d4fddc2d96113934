//! OTLP ingest.
//!
//! A 200 means that every run completed by the request is registered, published and read back, and
//! that every other span is durable. A 503 means "send it again", and what was taken in is finished
//! even if the sender never does. Requests that arrive together share their transactions and their
//! calls to DataHub.

mod assets;
mod batcher;
mod body;
mod grpc;
mod http;
mod ingest;
mod keys;
mod options;
pub mod otlp;
mod room;
mod senders;
mod server;
mod upkeep;

pub use assets::Assets;
pub use ingest::{Error, Ingest};
pub use keys::{IngestionKey, IngestionKeys};
pub use options::{ConfigFile, Limits, Ports};
pub use senders::Senders;
pub use server::{Listeners, router};
pub use upkeep::{Drained, drain, upkeep};
