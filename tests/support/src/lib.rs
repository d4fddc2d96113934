//! Fixtures shared between test suites.

mod database;
mod decision;

pub use database::{Database, Engine};
pub use decision::{Decision, at, clock, dataset, decision, policy, signer};
