//! The control plane against the embedded catalog, from a write there to what is written back.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod caught;
mod clinic;
mod ignored;
mod intake;
mod lineage;
mod progress;
mod recovery;
mod repair;
mod routing;
mod survey;
mod world;
mod writeback;
