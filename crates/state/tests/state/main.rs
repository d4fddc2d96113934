//! One suite for both engines.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod browsing;
mod campaigns;
mod conditions;
mod fixtures;
mod holds;
mod interleavings;
mod leases;
mod operations;
mod registration;
mod uses;
