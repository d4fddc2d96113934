//! What happened to an asset.

use std::collections::BTreeSet;
use std::fmt;

use glassbox_dbom::{Digest, FieldPath, Urn, content_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

content_id!(
    /// A campaign's id: the digest of its change.
    CampaignId,
    "gbx:invalidation"
);

/// Everything that one catalog event did to one asset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The asset.
    pub asset: Urn,
    /// When the catalog recorded it.
    pub occurred_at: Timestamp,
    /// What it did.
    pub effects: BTreeSet<Effect>,
}

/// One thing that a change did.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Effect {
    /// What was done.
    pub kind: ChangeKind,
    /// The field that it was done to, or none for the whole asset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<FieldPath>,
}

/// The kinds of effect, most serious first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ChangeKind {
    /// The asset was deleted for good.
    AssetDeleted,
    /// The asset was deprecated or soft-deleted.
    AssetDeprecated,
    /// A field is gone.
    SchemaFieldRemoved,
    /// A field has another type.
    SchemaFieldTypeChanged,
    /// A field that could not be null now can.
    SchemaFieldMadeNullable,
    /// A glossary term means something else.
    GlossaryDefinitionChanged,
    /// There is a new field.
    SchemaFieldAdded,
}

impl Change {
    /// The campaign that this change starts. A redelivered event names the same one.
    pub fn campaign(&self) -> CampaignId {
        CampaignId(Digest::of_record("glassbox.campaign.v2", self))
    }

    /// One line for people: the most serious effect, and how many more there are.
    pub fn summary(&self) -> String {
        let mut effects = self.effects.iter();
        let first = effects.next().map(Effect::to_string).unwrap_or_default();
        match effects.len() {
            0 => first,
            more => format!("{first}, and {more} more"),
        }
    }
}

impl Effect {
    /// An effect on the whole asset.
    pub fn on_asset(kind: ChangeKind) -> Self {
        Self { kind, field: None }
    }

    /// An effect on one field.
    pub fn on_field(kind: ChangeKind, field: FieldPath) -> Self {
        Self { kind, field: Some(field) }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ChangeKind::AssetDeleted => "deleted",
            ChangeKind::AssetDeprecated => "deprecated",
            ChangeKind::SchemaFieldRemoved => "removed",
            ChangeKind::SchemaFieldTypeChanged => "retyped",
            ChangeKind::SchemaFieldMadeNullable => "made nullable",
            ChangeKind::GlossaryDefinitionChanged => "redefined",
            ChangeKind::SchemaFieldAdded => "added",
        };
        match &self.field {
            Some(field) => write!(f, "{field} {what}"),
            None => f.write_str(what),
        }
    }
}
