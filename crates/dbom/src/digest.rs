//! SHA-256, and the domains that keep one kind of digest from standing in for another.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::checked::hex_bytes;
use crate::json::{Canonical, canonical, unsafe_integer};

hex_bytes!(
    /// A SHA-256 digest.
    Digest,
    32,
    "64 lowercase hex digits"
);

impl Digest {
    /// Stands where the format demands a digest that no runtime supplied. Nothing hashes to it.
    pub const UNKNOWN: Self = Self([0; 32]);

    /// The digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The digest of `domain` and `parts`, with a zero byte before each part.
    pub fn of_parts(domain: &str, parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new_with_prefix(domain);
        for part in parts {
            hasher.update([0]);
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    /// The digest of a record's canonical form, within `domain`.
    pub fn of_record(domain: &str, record: &impl Serialize) -> Self {
        Self::of_parts(domain, &[&canonical(record)])
    }

    /// The first twelve hex digits, for titles and names.
    pub fn short(&self) -> String {
        format!("{self:.12}")
    }
}

/// A digest as receipts spell it: `{"algorithm":"sha256","value":…}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DigestObject {
    algorithm: Algorithm,
    /// The digest.
    pub value: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Algorithm {
    #[serde(rename = "sha256")]
    Sha256,
}

impl From<Digest> for DigestObject {
    fn from(value: Digest) -> Self {
        Self { algorithm: Algorithm::Sha256, value }
    }
}

/// The digest that stands for a raw value in spans and receipts.
pub fn value_digest(value: &Value) -> Digest {
    Digest::of(value_preimage(value))
}

/// The bytes that a value's digest covers, whether it is keyed or not.
pub fn value_preimage(value: &Value) -> Vec<u8> {
    [b"glassbox.runtime.value.v1\0", &Canonical(&spell_large_integers(value)).to_vec()[..]].concat()
}

/// RFC 8785 would round these, and two values would share a digest.
fn spell_large_integers(value: &Value) -> Value {
    match value {
        Value::Number(number) if unsafe_integer(number) => {
            json!({"type": "integer", "decimal": number.to_string()})
        }
        Value::Array(items) => items.iter().map(spell_large_integers).collect(),
        Value::Object(members) => members.iter().map(|(key, item)| (key.clone(), spell_large_integers(item))).collect(),
        other => other.clone(),
    }
}
