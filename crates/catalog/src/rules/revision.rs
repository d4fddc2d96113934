//! One stored value of one aspect, and what the server notes about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// There are no users here, so every write is by the actor of a server without authentication.
const ACTOR: &str = "urn:li:corpuser:__datahub_system";

/// An aspect's value, kept as compact JSON text: small, and copied as it is into every response.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Json(Arc<RawValue>);

impl Json {
    pub fn new(value: &Value) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("a JSON value serialises").into())
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn parse(&self) -> Value {
        serde_json::from_str(self.as_str()).expect("the text was made from a JSON value")
    }
}

impl PartialEq for Json {
    /// Equal values can differ as text, though only by the order of their members.
    fn eq(&self, other: &Self) -> bool {
        let (this, that) = (self.as_str(), other.as_str());
        this == that || (this.len() == that.len() && self.parse() == other.parse())
    }
}

/// An immutable state of an aspect, shared by the entity that holds it and the change log.
#[derive(Debug, Deserialize, Serialize)]
pub struct Revision {
    pub value: Json,
    pub metadata: SystemMetadata,
    /// When the value last changed.
    pub modified: Millis,
}

impl Revision {
    /// A new value. Versions count from 1; timeseries points have none.
    pub fn new(value: Json, version: Option<usize>, given: SystemMetadata, now: Millis) -> Self {
        let metadata = SystemMetadata {
            last_observed: given.last_observed.or(Some(now)),
            version: version.map(|version| version.to_string()),
            ..given
        };
        Self { value, metadata, modified: now }
    }

    /// This value written again: only the time it was last seen and the run ids move.
    pub fn observed(&self, given: SystemMetadata, now: Millis) -> Self {
        let metadata = SystemMetadata {
            last_observed: given.last_observed.or(Some(now)),
            run_id: given.run_id,
            last_run_id: self.metadata.run_id.clone(),
            ..self.metadata.clone()
        };
        Self { value: self.value.clone(), metadata, modified: self.modified }
    }
}

/// DataHub's `SystemMetadata`. The server sets `version`; the rest is the writer's.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SystemMetadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_observed: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run_id: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline_name: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// When a write happened, and who made it.
#[derive(Serialize)]
pub struct AuditStamp {
    pub time: Millis,
    pub actor: &'static str,
}

impl AuditStamp {
    pub fn at(time: Millis) -> Self {
        Self { time, actor: ACTOR }
    }
}
