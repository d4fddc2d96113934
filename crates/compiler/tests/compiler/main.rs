//! From spans to receipts, with no I/O.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod assembly;
mod configuration;
mod dialects;
mod events;
mod outcome;
mod profile;
mod reads;
