//! The receipt format, its signatures and its trust rules.

#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

mod canonical;
mod names;
mod signatures;
mod trust;
mod verification;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
