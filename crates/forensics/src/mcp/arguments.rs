//! What the tools take. The comments on members are what a model is told.

use glassbox_dbom::{Digest, Stamp, Urn};
use glassbox_materiality::{Change, ChangeKind, Effect, Window};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

pub const MAX_LIMIT: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct OfReceipt {
    /// A receipt's id or its first digits, or the id of a run.
    pub receipt_id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct OfCampaign {
    /// A campaign's id, or its first digits.
    pub campaign_id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Classify {
    #[serde(flatten)]
    pub receipt: OfReceipt,
    #[serde(flatten)]
    pub change: Supposed,
}

#[derive(Deserialize, JsonSchema)]
pub struct Affected {
    #[serde(flatten)]
    pub change: Supposed,
    #[serde(flatten)]
    pub limit: Limit,
}

#[derive(Deserialize, JsonSchema)]
pub struct Findings {
    #[serde(flatten)]
    pub receipt: OfReceipt,
    #[serde(flatten)]
    pub limit: Limit,
}

#[derive(Deserialize, JsonSchema)]
pub struct Limit {
    /// The most to list, 100 by default.
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: Option<usize>,
}

// A change that has not necessarily happened.
#[derive(Serialize, Deserialize, JsonSchema)]
#[allow(clippy::doc_markdown, reason = "a model reads these as plain text")]
pub struct Supposed {
    /// Any name for the change.
    event_id: String,
    /// The DataHub URN of the asset that changes.
    #[schemars(with = "String")]
    entity_urn: Urn,
    /// The aspect that changes, such as schemaMetadata.
    aspect_name: String,
    /// Such as SCHEMA_FIELD_REMOVED, SCHEMA_FIELD_TYPE_CHANGED, SCHEMA_FIELD_RENAMED, SCHEMA_FIELD_ADDED,
    /// ASSET_DEPRECATED, ASSERTION_FAILED, FRESHNESS_INCIDENT or GLOSSARY_DEFINITION_CHANGED.
    #[schemars(with = "String")]
    kind: ChangeKind,
    /// When, as an RFC 3339 time. A one-off change spares later reads.
    #[schemars(with = "String")]
    occurred_at: Stamp,
    /// The URN of the field that changes. The SCHEMA_FIELD kinds need it.
    #[schemars(with = "Option<String>")]
    schema_field_urn: Option<Urn>,
    /// The SHA-256 of the old definition, in hex.
    #[schemars(with = "Option<String>")]
    before_digest: Option<Digest>,
    /// That of the new. A later read that has it saw the change.
    #[schemars(with = "Option<String>")]
    after_digest: Option<Digest>,
}

impl Limit {
    pub fn checked(&self) -> Result<usize, String> {
        Some(self.limit.unwrap_or(100))
            .filter(|limit| (1..=MAX_LIMIT).contains(limit))
            .ok_or_else(|| format!("limit must be 1 to {MAX_LIMIT}"))
    }
}

impl Supposed {
    pub fn change(&self) -> Result<Change, Error> {
        use ChangeKind::{AssertionFailed, AssetDeprecated, ComponentDeprecated, FreshnessIncident, IncidentOpened};
        let invalid = |message: &str| Err(Error::Invalid(message.to_owned()));
        let field = match self.schema_field_urn.as_ref().map(Urn::as_field) {
            Some(Some((dataset, field))) if dataset == self.entity_urn => Some(field),
            Some(_) => return invalid("schema_field_urn must name a field of entity_urn"),
            None if self.entity_urn.as_field().is_some() => {
                return invalid("give the dataset as entity_urn, and the field as schema_field_urn");
            }
            None if self.kind.to_string().starts_with("SCHEMA_FIELD_") => {
                return invalid("this kind needs schema_field_urn");
            }
            None => None,
        };
        let window = match self.kind {
            AssertionFailed | AssetDeprecated | ComponentDeprecated | FreshnessIncident | IncidentOpened => {
                Window::Lasting { source: self.event_id.clone(), since: None }
            }
            _ => Window::OneOff,
        };
        let effects = [Effect { kind: self.kind, field, after: self.after_digest }].into();
        Ok(Change { asset: self.entity_urn.clone(), occurred_at: self.occurred_at.instant(), effects, window })
    }
}
