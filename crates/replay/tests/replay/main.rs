//! From a held decision to its successor.

#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

mod approvals;
mod bundles;
mod corrections;
mod diffs;
mod fixture;
mod plans;
mod stages;
mod successors;
