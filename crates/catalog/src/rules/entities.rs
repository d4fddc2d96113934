//! Everything stored, and the changes that alone can alter it.
//!
//! An entity is its aspects, and exists while it has its key aspect. A versioned aspect keeps all
//! its revisions, the Nth being version N. A timeseries aspect keeps only its newest point.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AspectType, Millis, Revision, Urn, model};

/// One accepted alteration of one aspect.
#[derive(Clone, Deserialize, Serialize)]
pub struct Change {
    pub urn: Urn,
    #[serde(with = "model::by_name")]
    pub aspect: &'static AspectType,
    pub effect: Effect,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// A new version, or a new timeseries point.
    Written(Arc<Revision>),
    /// The stored value was written again.
    Observed(Arc<Revision>),
    /// The aspect goes. If it is the key, so does the rest of the entity.
    Deleted,
}

/// A change as the change log tells it.
#[derive(Clone)]
pub struct LogEntry {
    pub urn: Urn,
    pub aspect: &'static AspectType,
    pub change_type: ChangeType,
    pub current: Option<Arc<Revision>>,
    pub previous: Option<Arc<Revision>>,
    pub time: Millis,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ChangeType {
    Upsert,
    Delete,
    Restate,
}

/// An entity has a handful of aspects, so a list is both smaller and faster than a map.
type Entity = Vec<History>;

struct History {
    aspect: &'static AspectType,
    revisions: Vec<Arc<Revision>>,
}

#[derive(Default)]
pub struct Entities(HashMap<Urn, Entity>);

impl Entities {
    pub fn exists(&self, urn: &Urn) -> bool {
        self.0.contains_key(urn)
    }

    pub fn urns(&self) -> impl Iterator<Item = &Urn> {
        self.0.keys()
    }

    /// The aspects that the entity has.
    pub fn aspects(&self, urn: &Urn) -> impl Iterator<Item = &'static AspectType> {
        self.0.get(urn).into_iter().flatten().map(|history| history.aspect)
    }

    /// Every revision of the aspect, oldest first.
    pub fn history(&self, urn: &Urn, aspect: &AspectType) -> &[Arc<Revision>] {
        let mut histories = self.0.get(urn).into_iter().flatten();
        histories.find(|history| history.aspect == aspect).map_or(&[], |found| &found.revisions)
    }

    pub fn latest(&self, urn: &Urn, aspect: &AspectType) -> Option<&Arc<Revision>> {
        self.history(urn, aspect).last()
    }

    /// The given version of the aspect, where 0 means the latest.
    pub fn version(&self, urn: &Urn, aspect: &AspectType, number: usize) -> Option<&Arc<Revision>> {
        match number.checked_sub(1) {
            Some(index) => self.history(urn, aspect).get(index),
            None => self.latest(urn, aspect),
        }
    }

    /// Applies a change made at `time`, and returns its event if it has one.
    pub fn apply(&mut self, change: Change, time: Millis) -> Option<LogEntry> {
        let Change { urn, aspect, effect } = change;
        let previous = self.latest(&urn, aspect).filter(|_| !aspect.timeseries).cloned();
        let (change_type, current) = match effect {
            Effect::Written(revision) => {
                self.write(&urn, aspect, Arc::clone(&revision));
                (ChangeType::Upsert, Some(revision))
            }
            Effect::Observed(revision) => {
                *self.revisions_mut(&urn, aspect).last_mut()? = Arc::clone(&revision);
                // DataHub stays silent about an unchanged write, unless it holds lineage.
                if aspect.name != "upstreamLineage" {
                    return None;
                }
                (ChangeType::Restate, Some(revision))
            }
            Effect::Deleted => {
                self.delete(&urn, aspect);
                (ChangeType::Delete, None)
            }
        };
        Some(LogEntry { urn, aspect, change_type, current, previous, time })
    }

    fn write(&mut self, urn: &Urn, aspect: &'static AspectType, revision: Arc<Revision>) {
        let taken_at = |point: &Revision| point.value.parse()["timestampMillis"].as_i64();
        let revisions = self.revisions_mut(urn, aspect);
        match revisions.last_mut() {
            Some(newest) if aspect.timeseries => {
                if taken_at(&revision) >= taken_at(newest) {
                    *newest = revision;
                }
            }
            _ => revisions.push(revision),
        }
    }

    fn delete(&mut self, urn: &Urn, aspect: &AspectType) {
        if aspect == urn.entity_type().key() {
            self.0.remove(urn);
        } else if let Some(entity) = self.0.get_mut(urn) {
            entity.retain(|history| history.aspect != aspect);
        }
    }

    fn revisions_mut(&mut self, urn: &Urn, aspect: &'static AspectType) -> &mut Vec<Arc<Revision>> {
        let entity = self.0.entry(urn.clone()).or_default();
        let index = entity.iter().position(|history| history.aspect == aspect);
        let index = index.unwrap_or_else(|| {
            entity.push(History { aspect, revisions: Vec::with_capacity(1) });
            entity.len() - 1
        });
        &mut entity[index].revisions
    }
}
