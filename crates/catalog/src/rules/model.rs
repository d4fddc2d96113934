//! DataHub's entity model: which entity types exist, and which aspects each may carry.
//!
//! The names come from `data/model.json`, which `data/model.py` prints from DataHub's SDK.

use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Refusal;

static MODEL: LazyLock<Model> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../data/model.json")).expect("the model is well formed"));

/// Every list is sorted by name.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Model {
    environments: Vec<&'static str>,
    entities: Vec<EntityType>,
    aspects: Vec<AspectType>,
}

/// Whether `name` may stand where `PROD` does in a dataset's URN.
pub fn is_environment(name: &str) -> bool {
    MODEL.environments.contains(&name)
}

/// A kind of entity, such as `dataset`.
#[derive(Debug, Deserialize)]
pub struct EntityType {
    pub name: &'static str,
    key: &'static str,
    /// The members of the key aspect, which are also the components of the URN.
    pub members: Vec<&'static str>,
    aspects: Vec<&'static str>,
}

impl EntityType {
    pub fn named(name: &str) -> Result<&'static Self, Refusal> {
        let index = MODEL.entities.binary_search_by_key(&name, |entity| entity.name);
        index.map(|index| &MODEL.entities[index]).map_err(|_| Refusal::Malformed(format!("unknown entity type {name}")))
    }

    /// The aspect whose presence means that the entity exists.
    pub fn key(&self) -> &'static AspectType {
        AspectType::named(self.key).expect("the model describes every key aspect")
    }

    /// The aspect of that name, if entities of this type may carry it.
    pub fn aspect(&self, name: &str) -> Option<&'static AspectType> {
        let carried = name == self.key || self.aspects.binary_search(&name).is_ok();
        AspectType::named(name).filter(|_| carried)
    }
}

/// A kind of aspect, such as `schemaMetadata`.
#[derive(Debug, Deserialize)]
pub struct AspectType {
    pub name: &'static str,
    /// The full name of the Pegasus record, which Rest.li uses as a union tag.
    pub record: &'static str,
    /// The top-level members that have no default.
    pub required: Vec<&'static str>,
    /// Whether writes add unversioned points, rather than replace a value.
    #[serde(default)]
    pub timeseries: bool,
}

impl AspectType {
    fn named(name: &str) -> Option<&'static Self> {
        let index = MODEL.aspects.binary_search_by_key(&name, |aspect| aspect.name).ok()?;
        Some(&MODEL.aspects[index])
    }
}

impl PartialEq for AspectType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Serialises an aspect type as its name, for `#[serde(with)]`.
pub mod by_name {
    use super::{AspectType, Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(aspect: &AspectType, to: S) -> Result<S::Ok, S::Error> {
        aspect.name.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<&'static AspectType, D::Error> {
        let name = String::deserialize(from)?;
        AspectType::named(&name).ok_or_else(|| de::Error::custom(format!("unknown aspect {name}")))
    }
}
