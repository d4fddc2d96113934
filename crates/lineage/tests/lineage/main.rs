//! What statements read, by example and against SQLite's own account.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a fixture that fails should fail its test")]

mod authorizer;
mod dialects;
mod gaps;
mod generator;
mod limits;
mod queries;
mod raw_free;
mod shop;
mod writes;
