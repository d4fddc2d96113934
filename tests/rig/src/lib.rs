//! Real receivers and the embedded catalog in one process, on loopback, and spans to send them.

mod client;
pub mod shop;
mod site;
pub mod spans;

pub use client::{Answer, Exporter};
pub use site::{Replica, Site};
