//! What an entity should show, and the smallest write that makes it so.

use glassbox_dbom::Urn;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Aspect, Entity, Write};

/// The members of an entity that GlassBox manages. Whatever others add beside them is kept.
#[derive(Debug, Clone)]
pub struct Projection {
    /// The entity.
    pub urn: Urn,
    /// Each aspect's name and members.
    pub aspects: Vec<(&'static str, Value)>,
}

impl Projection {
    /// The writes for an entity that has never been published.
    pub fn creation(&self) -> impl Iterator<Item = Write> {
        let write = |(aspect, value): &(&'static str, Value)| Write {
            urn: self.urn.clone(),
            aspect,
            value: value.clone(),
            if_version: None,
        };
        self.aspects.iter().map(write)
    }

    /// The writes that would make `stored` show this. None if it already does.
    pub fn repairs(&self, stored: Option<&Entity>) -> Vec<Write> {
        let repair = |(aspect, wanted): &(&'static str, Value)| {
            let stored = stored.and_then(|entity| entity.get(*aspect));
            if stored.is_some_and(|stored| shows(&stored.value, wanted)) {
                return None;
            }
            let mut value = stored.map(|stored| stored.value.clone()).unwrap_or_default();
            overlay(&mut value, wanted);
            Some(Write { urn: self.urn.clone(), aspect, value, if_version: Some(Aspect::version(stored)) })
        };
        self.aspects.iter().filter_map(repair).collect()
    }
}

pub(crate) fn stamp(time: Timestamp) -> Value {
    json!({"time": time.as_millisecond(), "actor": "urn:li:corpuser:glassbox"})
}

fn shows(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(_), Value::Object(members)) => members.iter().all(|(name, wanted)| shows(&stored[name], wanted)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len() && stored.iter().zip(wanted).all(|(stored, wanted)| shows(stored, wanted))
        }
        _ => stored == wanted,
    }
}

fn overlay(stored: &mut Value, wanted: &Value) {
    match (stored, wanted) {
        (Value::Object(stored), Value::Object(members)) => {
            for (name, wanted) in members {
                overlay(stored.entry(name).or_insert(Value::Null), wanted);
            }
        }
        (stored, wanted) => stored.clone_from(wanted),
    }
}
