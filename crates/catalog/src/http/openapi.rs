//! The layout that OpenAPI v3 uses in both directions: a batch is an array of entities, and an
//! entity is its `urn` beside one member for each aspect.

use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use crate::rules::{AspectType, AuditStamp, EntityType, Envelope, Refusal, Revision, Urn};

/// One entity of a request.
pub struct Item {
    pub urn: Urn,
    pub aspects: Vec<(&'static AspectType, Envelope)>,
}

impl Item {
    /// Like DataHub, takes anything but an array for an empty batch, and skips unknown aspects.
    pub fn parse_batch(type_name: &str, batch: Value) -> Result<Vec<Self>, Refusal> {
        let entity_type = EntityType::named(type_name)?;
        let Value::Array(items) = batch else { return Ok(Vec::new()) };
        items.into_iter().map(|item| Self::parse(entity_type, item)).collect()
    }

    fn parse(entity_type: &EntityType, item: Value) -> Result<Self, Refusal> {
        let urn = Urn::parse_as(entity_type.name, item["urn"].as_str().unwrap_or_default())?;
        let mut aspects = Vec::new();
        if let Value::Object(members) = item {
            for (name, member) in members {
                if let Some(aspect) = entity_type.aspect(&name) {
                    aspects.push((aspect, envelope(member)?));
                }
            }
        }
        Ok(Self { urn, aspects })
    }
}

pub fn envelope(mut member: Value) -> Result<Envelope, Refusal> {
    // The value is moved aside, or deserialising would rebuild it node by node.
    let value = member.get_mut("value").map(Value::take).unwrap_or_default();
    Ok(Envelope { value, ..serde_json::from_value(member)? })
}

/// One entity of a response.
pub struct EntityView {
    pub urn: Urn,
    pub aspects: Vec<(&'static AspectType, AspectView)>,
}

impl Serialize for EntityView {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        members.serialize_entry("urn", &self.urn)?;
        for (aspect, view) in &self.aspects {
            members.serialize_entry(aspect.name, view)?;
        }
        members.end()
    }
}

/// One aspect of a response.
pub struct AspectView {
    revision: Arc<Revision>,
    with_metadata: bool,
}

impl AspectView {
    pub fn new(revision: &Arc<Revision>, with_metadata: bool) -> Self {
        Self { revision: Arc::clone(revision), with_metadata }
    }
}

impl Serialize for AspectView {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        members.serialize_entry("value", &self.revision.value)?;
        if self.with_metadata {
            members.serialize_entry("systemMetadata", &self.revision.metadata)?;
            members.serialize_entry("auditStamp", &AuditStamp::at(self.revision.modified))?;
        }
        members.end()
    }
}
