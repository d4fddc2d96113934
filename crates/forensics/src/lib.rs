//! One read-only query layer, and thin faces on it. Nothing here can change anything, or return a raw value.
//!
//! [`Forensics`] answers each question with a view: a plain record that the HTTP API sends as it is, and that the
//! command line reads back. No view holds the digest of a value. Only the signed receipt itself does.

mod access;
mod api;
mod console;
mod error;
mod mcp;
pub mod pack;
mod page;
mod queries;
mod schema;
pub mod sealed;
mod steps;
pub mod words;

use axum::Router;
use axum::middleware::from_fn_with_state;
pub use error::Error;
use glassbox_service::{Guard, PolicyFile};
use glassbox_state::Store;
pub use page::{Page, Paging};
pub use queries::*;
pub use steps::{Step, Surroundings};

/// The questions that can be asked of the state authority.
#[derive(Debug, Clone)]
pub struct Forensics {
    /// The database.
    pub store: Store,
    /// Whose receipts are believed. Without it, a receipt can be shown to be intact, but not to be trusted.
    pub signers: Option<PolicyFile>,
    /// Who may approve replays and releases.
    pub approvers: Option<PolicyFile>,
    /// What links and suggested commands must fit.
    pub surroundings: Surroundings,
}

impl Forensics {
    /// Every face that is served over HTTP.
    pub fn router(self, guard: Guard) -> Router {
        let for_programs = access::protect(api::router(self.clone()).merge(mcp::router(self.clone())), guard);
        for_programs.merge(console::router(self, guard)).layer(from_fn_with_state(guard, access::refuse_other_names))
    }
}
