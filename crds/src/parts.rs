//! Parts that several specs share, and the reading of them. The API server's checks are not relied on.

use std::fmt::Display;
use std::str::FromStr;

use glassbox_dbom::Signature;
use jiff::Timestamp;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A field that does not hold what it must.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("spec.{field}: {cause}")]
pub struct InvalidSpec {
    field: &'static str,
    cause: String,
}

/// A span of time, with both ends included.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = Rule::new("!has(self.from) || self.from <= self.to").message("from must not be later than to"))]
pub struct Period {
    /// Its start. Without one, it reaches back for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub from: Option<String>,
    /// Its end, which may be in the future.
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub to: String,
}

/// One approver's Ed25519 signature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApproverSignature {
    /// The key's id in the approvers' trust policy.
    #[schemars(length(max = 128))]
    pub key_id: String,
    /// The key, in base64url.
    #[schemars(length(max = 43))]
    pub public_key: String,
    /// The signature, in base64url.
    #[schemars(length(max = 86))]
    pub value: String,
}

/// The CEL rule that none of `fields` is edited, added or removed. The API server cannot bound the cost of the
/// shorter `self.?a == oldSelf.?a`, and refuses a CRD that has it.
pub(crate) fn unchanged(fields: &[&str]) -> String {
    let same = |it| format!("(has(self.{it}) ? has(oldSelf.{it}) && self.{it} == oldSelf.{it} : !has(oldSelf.{it}))");
    fields.iter().map(same).collect::<Vec<_>>().join(" && ")
}

impl InvalidSpec {
    pub(crate) fn new(field: &'static str, cause: &str) -> Self {
        Self { field, cause: cause.to_owned() }
    }

    pub(crate) fn check<T: FromStr<Err: Display>>(field: &'static str, text: &str) -> Result<T, Self> {
        text.parse().map_err(|cause: T::Err| Self { field, cause: cause.to_string() })
    }

    pub(crate) fn require<'a, T>(field: &'static str, value: Option<&'a T>) -> Result<&'a T, Self> {
        value.ok_or_else(|| Self::new(field, "it is required"))
    }
}

impl Period {
    pub(crate) fn bounds(&self) -> Result<(Option<Timestamp>, Timestamp), InvalidSpec> {
        let from = self.from.as_deref().map(|from| InvalidSpec::check("window.from", from)).transpose()?;
        let to = InvalidSpec::check("window.to", &self.to)?;
        if from > Some(to) { Err(InvalidSpec::new("window", "from must not be later than to")) } else { Ok((from, to)) }
    }
}

impl ApproverSignature {
    pub(crate) fn spell(signatures: &[Signature]) -> Vec<Self> {
        let spell = |signature: &Signature| Self {
            key_id: signature.key_id.to_string(),
            public_key: signature.public_key.to_string(),
            value: signature.value.to_string(),
        };
        signatures.iter().map(spell).collect()
    }

    pub(crate) fn read(signatures: &[Self]) -> Result<Vec<Signature>, InvalidSpec> {
        let read = |signature: &Self| {
            Ok(Signature::new(
                InvalidSpec::check("signatures.keyId", &signature.key_id)?,
                InvalidSpec::check("signatures.publicKey", &signature.public_key)?,
                InvalidSpec::check("signatures.value", &signature.value)?,
            ))
        };
        signatures.iter().map(read).collect()
    }
}
