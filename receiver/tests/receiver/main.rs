//! Real receivers on loopback, with the embedded catalog and both databases.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod assembly;
mod expiry;
mod fuzz;
mod oddities;
mod transport;
mod wire;
mod world;
