//! What all vector files share: `{test_only_keys, cases: [{name, kind, fault, input, expected}]}`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Context as _;
use glassbox_dbom::Signer;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::tally::{Outcomes, Verdict};

/// Checks one case.
pub type Check = fn(&Case, &Keys) -> anyhow::Result<Verdict>;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    test_only_keys: Keys,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
pub struct Case {
    name: String,
    pub kind: Option<String>,
    /// Set where `expected` records a known fault of the implementation that it came from.
    pub fault: Option<String>,
    /// Unparsed, since the spelling of a number can be the point of a case.
    input: Box<RawValue>,
    pub expected: Value,
}

#[derive(Default, Deserialize)]
pub struct Keys(HashMap<String, Key>);

#[derive(Deserialize)]
struct Key {
    seed_hex: String,
}

impl Case {
    pub fn input<'a, T: Deserialize<'a>>(&'a self) -> anyhow::Result<T> {
        serde_json::from_str(self.input.get()).context("its input is of an unknown shape")
    }
}

impl Keys {
    pub fn signer(&self, key_id: &str) -> anyhow::Result<Signer> {
        let key = self.0.get(key_id).with_context(|| format!("the file lists no key {key_id}"))?;
        Ok(Signer::from_seed(key_id.parse()?, &const_hex::decode_to_array(&key.seed_hex)?))
    }
}

pub fn run(path: &Path, check: Check) -> anyhow::Result<Outcomes> {
    let file: File = serde_json::from_slice(&fs::read(path)?)?;
    Ok(file.cases.iter().map(|case| (case.name.clone(), check(case, &file.test_only_keys))).collect())
}
