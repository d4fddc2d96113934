//! How a new output differs from the old, told without a value or the digest of one.
//!
//! An object's keys can be data too, as in `{"ana@example.com": 12}`, so a path shows only the keys that
//! the plan names, and `*` for any other.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use glassbox_dbom::{Name, value_preimage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::policy::MAX_PATH_BYTES;
use crate::{Policy, PolicyId, Ruling};

/// How many differences are listed. All are counted.
const LISTED: usize = 32;

/// How a plan compares outputs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// The differences that do not count.
    pub policy: Policy,
    /// Keys that are names and not data, beside those in the policy's paths.
    pub shown_keys: BTreeSet<String>,
}

/// What a comparison found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    /// The policy that was applied.
    pub policy: PolicyId,
    /// What each of its rules found. There are none if the outputs are the same.
    pub rulings: BTreeMap<Name, Ruling>,
    /// How many differences there are.
    pub count: u64,
    /// How many of them a rule excuses.
    pub excused: u64,
    /// The first of them, by path.
    pub differences: Vec<Difference>,
}

/// One place where two outputs differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// A JSON Pointer, with `/` for the whole output.
    pub path: String,
    /// How they differ.
    pub kind: DifferenceKind,
    /// The old value's type, if there was one.
    pub before_type: Option<JsonType>,
    /// The new value's type, if there is one.
    pub after_type: Option<JsonType>,
}

/// How two values differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "the names say it")]
pub enum DifferenceKind {
    Added,
    Removed,
    TypeChanged,
    ValueChanged,
}

/// The type of a JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum JsonType {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Comparison {
    /// Compares two outputs of `kind`. A policy for another kind excuses nothing.
    pub fn diff(&self, kind: &Name, before: &Value, after: &Value) -> Diff {
        let exact = Policy::default();
        let policy = if self.policy.is_for(kind) { &self.policy } else { &exact };
        let rulings: Vec<_> = policy.rules.iter().map(|rule| (rule, rule.judge(before, after))).collect();
        let named = self.policy.rules.iter().flat_map(|rule| rule.path.as_str().split('/').skip(1).map(str::to_owned));
        let mut walk = Walk {
            shown: named.chain(self.shown_keys.iter().map(|key| escape(key))).collect(),
            passed: rulings.iter().filter(|(_, it)| it.passes()).map(|(rule, _)| rule.path.as_str()).collect(),
            diff: Diff { policy: policy.id(), rulings: BTreeMap::new(), count: 0, excused: 0, differences: Vec::new() },
            path: String::new(),
            masked: String::new(),
        };
        walk.compare(Some(before), Some(after), false);

        let mut diff = walk.diff;
        diff.differences.sort_by(|a, b| a.path.cmp(&b.path));
        if diff.count > 0 {
            diff.rulings = rulings.into_iter().map(|(rule, ruling)| (rule.id.clone(), ruling)).collect();
        }
        diff
    }
}

impl Diff {
    /// Whether the decision is, for the policy's purposes, the same.
    pub fn is_equivalent(&self) -> bool {
        self.count == self.excused && self.rulings.values().all(|ruling| ruling.passes())
    }
}

struct Walk<'a> {
    shown: HashSet<String>,
    /// The paths of the rules that passed.
    passed: HashSet<&'a str>,
    diff: Diff,
    path: String,
    masked: String,
}

impl Walk<'_> {
    fn compare(&mut self, before: Option<&Value>, after: Option<&Value>, excused: bool) {
        let excused = excused || (self.path.len() <= MAX_PATH_BYTES && self.passed.contains(self.path.as_str()));
        let (before_type, after_type) = (before.map(JsonType::of), after.map(JsonType::of));
        let kind = match (before, after) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                    let step = escape(key);
                    let shown = if self.shown.contains(&step) { &step } else { "*" };
                    self.descend((&step, shown), old.get(key), new.get(key), excused);
                }
                return;
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => {
                for index in 0..old.len().max(new.len()) {
                    let step = index.to_string();
                    self.descend((&step, &step), old.get(index), new.get(index), excused);
                }
                return;
            }
            (None, _) => DifferenceKind::Added,
            (_, None) => DifferenceKind::Removed,
            _ if before_type != after_type => DifferenceKind::TypeChanged,
            // As digests see it, 1 and 1.0 are one number.
            (Some(old), Some(new)) if old == new || value_preimage(old) == value_preimage(new) => return,
            _ => DifferenceKind::ValueChanged,
        };
        self.diff.count += 1;
        self.diff.excused += u64::from(excused);
        if self.diff.differences.len() < LISTED {
            let path = if self.masked.is_empty() { "/" } else { &self.masked }.to_owned();
            self.diff.differences.push(Difference { path, kind, before_type, after_type });
        }
    }

    fn descend(&mut self, (step, shown): (&str, &str), before: Option<&Value>, after: Option<&Value>, excused: bool) {
        let lengths = (self.path.len(), self.masked.len());
        self.path.extend(["/", step]);
        self.masked.extend(["/", shown]);
        self.compare(before, after, excused);
        self.path.truncate(lengths.0);
        self.masked.truncate(lengths.1);
    }
}

impl JsonType {
    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
