//! What DataHub does with a write, as pure functions: no I/O, no lock and no clock.
//!
//! A [`Proposal`] has passed every check that needs no stored state. [`plan`] judges a batch of
//! them against the [`Entities`] and yields either [`Change`]s or one [`Refusal`]. Applying the
//! changes cannot fail, which is what makes a batch atomic and a journal replayable.

mod conditions;
mod entities;
pub mod incidents;
mod model;
mod patch;
mod proposal;
mod revision;
mod transaction;
mod urn;
mod validation;

pub use conditions::{Conditions, Headers};
pub use entities::{Change, ChangeType, Effect, Entities, LogEntry};
pub use model::{AspectType, EntityType};
pub use proposal::{Envelope, Mode, Proposal};
pub use revision::{AuditStamp, Millis, Revision, SystemMetadata};
pub use transaction::plan;
pub use urn::Urn;

/// Why a request was turned down. Each interface has its own status code for each kind.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The request, or a URN in it, cannot be understood.
    #[error("{0}")]
    Malformed(String),
    /// An aspect breaks its schema, or was to be created and exists.
    #[error("{0}")]
    Invalid(String),
    /// A condition on the stored aspect does not hold.
    #[error("{0}")]
    Precondition(String),
    /// A patch needs a template that the aspect lacks. DataHub reports this as its own failure.
    #[error("no patch template for {0}")]
    NoTemplate(&'static str),
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}
