//! What a change-log event means for decisions. Most events mean nothing.

use std::collections::BTreeSet;

use glassbox_dbom::FieldPath;
use glassbox_materiality::{Change, ChangeKind, Column, Effect, Schema};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The members of a `MetadataChangeLog` event that matter.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Event {
    /// The entity.
    pub entity_urn: Option<String>,
    /// `UPSERT`, `DELETE`, `RESTATE` and so on.
    pub change_type: String,
    /// The aspect.
    pub aspect_name: Option<String>,
    /// Its JSON after the change.
    pub aspect: Option<Vec<u8>>,
    /// Its JSON before.
    pub previous: Option<Vec<u8>>,
    /// When, in milliseconds since the epoch.
    pub time: Option<i64>,
}

/// An event that no retry will make readable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

#[derive(Deserialize)]
struct SchemaMetadata {
    fields: Vec<SchemaField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SchemaField {
    field_path: String,
    #[serde(default)]
    r#type: Value,
    #[serde(default)]
    native_data_type: String,
    #[serde(default)]
    nullable: bool,
}

impl Event {
    /// The change that this event reports, if it is one that can bear on a decision.
    pub fn change(&self) -> Result<Option<Change>, Unreadable> {
        let effects = self.effects()?;
        if effects.is_empty() {
            return Ok(None);
        }
        let asset = self.entity_urn.as_deref().and_then(|urn| urn.parse().ok());
        let occurred_at = self.time.and_then(|time| Timestamp::from_millisecond(time).ok());
        Ok(Some(Change {
            asset: asset.ok_or_else(|| Unreadable("the event names no entity".to_owned()))?,
            occurred_at: occurred_at.ok_or_else(|| Unreadable("the event has no time".to_owned()))?,
            effects,
        }))
    }

    fn effects(&self) -> Result<BTreeSet<Effect>, Unreadable> {
        let whole = |kind, happened: bool| happened.then(|| Effect::on_asset(kind)).into_iter().collect();
        let entity_type = self.entity_urn.as_deref().and_then(|urn| urn.split(':').nth(2)).unwrap_or_default();
        let is_key = |aspect: &str| aspect.strip_suffix("Key").is_some_and(|of| of.eq_ignore_ascii_case(entity_type));
        Ok(match (&*self.change_type, self.aspect_name.as_deref()) {
            ("RESTATE", _) => BTreeSet::new(),
            // A hard delete is one event, on the key.
            ("DELETE", aspect) if aspect.is_none_or(is_key) => whole(ChangeKind::AssetDeleted, true),
            (_, Some("schemaMetadata")) => match self.previous.as_deref() {
                // A first schema is a baseline, and not so many new fields.
                None => BTreeSet::new(),
                before => schema(before)?.effects_of(&schema(self.aspect.as_deref())?),
            },
            (_, Some(aspect @ ("status" | "deprecation"))) => {
                let (before, after) = self.member(if aspect == "status" { "removed" } else { "deprecated" })?;
                whole(ChangeKind::AssetDeprecated, after == true && before != true)
            }
            (_, Some("glossaryTermInfo")) => {
                let (before, after) = self.member("definition")?;
                whole(ChangeKind::GlossaryDefinitionChanged, !before.is_null() && before != after)
            }
            _ => BTreeSet::new(),
        })
    }

    /// One member of the aspect, before and after.
    fn member(&self, name: &str) -> Result<(Value, Value), Unreadable> {
        let member = |json: &Option<Vec<u8>>| {
            let members: Option<Map<String, Value>> = json.as_deref().map(parse).transpose()?;
            Ok(members.and_then(|mut members| members.remove(name)).unwrap_or_default())
        };
        Ok((member(&self.previous)?, member(&self.aspect)?))
    }
}

fn schema(json: Option<&[u8]>) -> Result<Schema, Unreadable> {
    let metadata: Option<SchemaMetadata> = json.map(parse).transpose()?;
    let column = |field: SchemaField| {
        Some(Column {
            path: FieldPath::new(&field.field_path)?,
            logical_type: field.r#type.to_string(),
            native_type: field.native_data_type,
            nullable: field.nullable,
        })
    };
    Ok(metadata.into_iter().flat_map(|metadata| metadata.fields).filter_map(column).collect())
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Unreadable> {
    serde_json::from_slice(json).map_err(|error| Unreadable(format!("the aspect is malformed: {error}")))
}
