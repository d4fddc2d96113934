//! The catalog's behaviour, as a client sees it over HTTP and in the change log.

#![allow(clippy::unwrap_used, reason = "the helpers of a test fail as the test would")]

mod changelog;
mod durability;
mod incidents;
mod kafka;
mod patches;
mod reads;
mod restli;
mod service;
mod support;
mod validation;
mod writes;
