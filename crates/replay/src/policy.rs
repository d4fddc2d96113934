//! Comparison policies: the differences between two outputs that do not count.

use std::collections::HashSet;
use std::str::FromStr as _;

use bigdecimal::BigDecimal;
use glassbox_dbom::{Digest, Name, checked_text, content_id, json, value_preimage};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};

const CONTRACT: &str = "glassbox.semantic-policy.v1";
const SPEC_VERSION: &str = "0.1.0";
const MAX_RULES: usize = 128;
pub(crate) const MAX_PATH_BYTES: usize = 512;

content_id!(
    /// A policy's id: the digest of its content.
    PolicyId,
    "gbx:semantic-policy"
);

checked_text!(
    /// A tolerance. It is text, so that no parser rounds it.
    Decimal,
    "a decimal in quotes, such as \"0.01\"",
    |text| text.len() <= 64 && text.splitn(2, '.').all(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()))
);

checked_text!(
    /// A JSON Pointer.
    Pointer,
    "a JSON Pointer, such as /lines/0/price, or \"\" for the whole output",
    |text| {
        text.len() <= MAX_PATH_BYTES
            && (text.is_empty() || text.starts_with('/'))
            && text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
    }
);

/// Rules for one kind of output.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    name: Name,
    version: Name,
    /// The kind of output that it is for, or `*`.
    output_kind: Name,
    pub(crate) rules: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(rename = "rule_id")]
    pub id: Name,
    kind: Kind,
    pub path: Pointer,
    absolute_tolerance: Option<Decimal>,
    relative_tolerance: Option<Decimal>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Kind {
    NumericTolerance,
    UnorderedCollection,
}

/// What one rule makes of two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Ruling {
    NumericToleranceMatch,
    NumericToleranceExceeded,
    UnorderedCollectionMatch,
    UnorderedCollectionChanged,
    RulePathMissing,
    RuleTypeMismatch,
}

/// Why a policy cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum PolicyError {
    #[error("{0}")]
    Malformed(String),
    #[error("a policy has 1 to {MAX_RULES} rules")]
    RuleCount,
    #[error("rule {0}: {1}")]
    Rule(Name, &'static str),
    #[error("its policy_id is not the digest of its content; leave it out")]
    WrongId,
}

impl Default for Policy {
    /// Every difference counts.
    fn default() -> Self {
        let [name, version, output_kind] = ["glassbox.exact-output-equivalence", "1.0.0", "*"].map(Name::new);
        Self { name, version, output_kind, rules: Vec::new() }
    }
}

impl Policy {
    /// Reads a policy file. The members that only frame it may be left out.
    pub fn parse(text: &[u8]) -> Result<Self, PolicyError> {
        let malformed = |error: &dyn ToString| PolicyError::Malformed(error.to_string());
        let mut file = json::parse(text).map_err(|error| malformed(&error))?;
        let members = file.as_object_mut().ok_or_else(|| malformed(&"expected an object"))?;
        let stated_id = members.remove("policy_id");
        let frame = json!({"contract": CONTRACT, "spec_version": SPEC_VERSION, "raw_content_returned": false});
        members.retain(|name, value| frame.get(name) != Some(value));

        let mut policy: Self = serde_path_to_error::deserialize(file).map_err(|error| malformed(&error))?;
        policy.rules.sort_by(|a, b| (&a.path, &a.id).cmp(&(&b.path, &b.id)));
        policy.check()?;
        if stated_id.is_some_and(|id| id != policy.id().to_string()) { Err(PolicyError::WrongId) } else { Ok(policy) }
    }

    /// The policy's id.
    pub fn id(&self) -> PolicyId {
        let mut record = json!(self);
        (record["contract"], record["spec_version"]) = (CONTRACT.into(), SPEC_VERSION.into());
        PolicyId(Digest::of_record("glassbox.semantic.policy.v1", &record))
    }

    /// Whether it is for outputs of `kind`.
    pub fn is_for(&self, kind: &Name) -> bool {
        self.output_kind == *kind || self.output_kind.as_str() == "*"
    }

    fn check(&self) -> Result<(), PolicyError> {
        if !(1..=MAX_RULES).contains(&self.rules.len()) {
            return Err(PolicyError::RuleCount);
        }
        let mut ids = HashSet::new();
        for (position, rule) in self.rules.iter().enumerate() {
            let tolerant = rule.absolute_tolerance.is_some() || rule.relative_tolerance.is_some();
            let within = |outer: &Rule| format!("{}/", rule.path).starts_with(&format!("{}/", outer.path));
            let faults = [
                (!ids.insert(&rule.id), "its id is used twice"),
                (rule.kind == Kind::NumericTolerance && !tolerant, "it needs an absolute or a relative tolerance"),
                (rule.kind == Kind::UnorderedCollection && tolerant, "a collection has no tolerance"),
                (self.rules[..position].iter().any(within), "its path is, or is inside, another rule's"),
            ];
            if let Some((_, fault)) = faults.into_iter().find(|(is_so, _)| *is_so) {
                return Err(PolicyError::Rule(rule.id.clone(), fault));
            }
        }
        Ok(())
    }
}

impl Rule {
    pub fn judge(&self, before: &Value, after: &Value) -> Ruling {
        let Some(pair) = before.pointer(self.path.as_str()).zip(after.pointer(self.path.as_str())) else {
            return Ruling::RulePathMissing;
        };
        match (self.kind, pair) {
            (Kind::NumericTolerance, (Value::Number(a), Value::Number(b))) if self.tolerates(a, b) => {
                Ruling::NumericToleranceMatch
            }
            (Kind::NumericTolerance, (Value::Number(_), Value::Number(_))) => Ruling::NumericToleranceExceeded,
            (Kind::UnorderedCollection, (Value::Array(a), Value::Array(b))) if multiset(a) == multiset(b) => {
                Ruling::UnorderedCollectionMatch
            }
            (Kind::UnorderedCollection, (Value::Array(_), Value::Array(_))) => Ruling::UnorderedCollectionChanged,
            _ => Ruling::RuleTypeMismatch,
        }
    }

    /// In decimal, as people mean it: 1.1 is within 0.1 of 1.0, which in binary it is not.
    fn tolerates(&self, a: &Number, b: &Number) -> bool {
        let decimal = |text: &str| BigDecimal::from_str(text).expect("numbers and tolerances are decimals");
        let (a, b) = (decimal(&a.to_string()), decimal(&b.to_string()));
        let (distance, size) = ((&a - &b).abs(), a.abs().max(b.abs()));
        self.absolute_tolerance.as_ref().is_some_and(|it| distance <= decimal(it.as_str()))
            || self.relative_tolerance.as_ref().is_some_and(|it| distance <= decimal(it.as_str()) * size)
    }
}

impl Ruling {
    /// Whether the differences at the rule's path do not count.
    pub fn passes(self) -> bool {
        matches!(self, Self::NumericToleranceMatch | Self::UnorderedCollectionMatch)
    }
}

fn multiset(items: &[Value]) -> Vec<Vec<u8>> {
    let mut items: Vec<_> = items.iter().map(value_preimage).collect();
    items.sort_unstable();
    items
}
