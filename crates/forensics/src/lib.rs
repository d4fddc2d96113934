//! Read-only queries and their HTTP face. Nothing here can change anything, or return a raw value.

mod api;
mod views;

pub use api::router;
pub use views::{FindingView, Listing, Status, Summary};
