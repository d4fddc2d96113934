//! Who decides, and with what: agents and tools, and the pins that say exactly which code they were.
//!
//! Pins are optional for recording. A decision whose agent or tools lack them cannot be replayed.

use glassbox_dbom::{Digest, value_digest};
use opentelemetry::KeyValue;
use serde_json::Value;

use crate::profile::{agent, tool};

/// Something that makes decisions.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(crate) id: String,
    workflow: String,
    workflow_version: Option<String>,
    pin: Option<(String, Digest)>,
}

impl Agent {
    /// The agent `id`, at work in `workflow`.
    pub fn new(id: impl Into<String>, workflow: impl Into<String>) -> Self {
        Self { id: id.into(), workflow: workflow.into(), workflow_version: None, pin: None }
    }

    /// Pins the agent to a version and to the SHA-256 of its source, such as `include_bytes!("agent.rs")`.
    #[must_use]
    pub fn pinned(self, version: impl Into<String>, source: impl AsRef<[u8]>) -> Self {
        Self { pin: Some((version.into(), Digest::of(source))), ..self }
    }

    /// Names the version of the workflow.
    #[must_use]
    pub fn with_workflow_version(self, version: impl Into<String>) -> Self {
        Self { workflow_version: Some(version.into()), ..self }
    }

    pub(crate) fn attributes(&self) -> Vec<KeyValue> {
        let mut attributes =
            vec![KeyValue::new(agent::ID, self.id.clone()), KeyValue::new(agent::WORKFLOW, self.workflow.clone())];
        attributes.extend(self.workflow_version.clone().map(|version| KeyValue::new(agent::WORKFLOW_VERSION, version)));
        if let Some((version, source)) = &self.pin {
            attributes.push(KeyValue::new(agent::VERSION, version.clone()));
            attributes.push(KeyValue::new(agent::SOURCE_DIGEST, source.to_string()));
        }
        attributes
    }
}

/// What calling a tool does to the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    ReadOnly,
    /// Something that can be undone. A call needs an idempotency key.
    Reversible,
    /// Something that cannot. A call needs an idempotency key and an approval, and is never replayed.
    Irreversible,
    /// Nobody has said. A call is never replayed.
    Unknown,
}

impl Effect {
    fn code(self) -> &'static str {
        match self {
            Self::ReadOnly => "READ_ONLY",
            Self::Reversible => "REVERSIBLE",
            Self::Irreversible => "IRREVERSIBLE",
            Self::Unknown => "UNKNOWN_EFFECT",
        }
    }
}

/// Something that an agent calls.
#[derive(Debug, Clone)]
pub struct Tool {
    pub(crate) id: String,
    pub(crate) effect: Effect,
    pin: Option<(String, Digest, Digest)>,
}

impl Tool {
    /// The tool `id`, whose calls have `effect`.
    pub fn new(id: impl Into<String>, effect: Effect) -> Self {
        Self { id: id.into(), effect, pin: None }
    }

    /// Pins the tool to a version, the SHA-256 of its source and the value digest of its arguments' schema.
    #[must_use]
    pub fn pinned(self, version: impl Into<String>, source: impl AsRef<[u8]>, schema: &Value) -> Self {
        Self { pin: Some((version.into(), Digest::of(source), value_digest(schema))), ..self }
    }

    pub(crate) fn attributes(&self) -> Vec<KeyValue> {
        let mut attributes =
            vec![KeyValue::new(tool::NAME, self.id.clone()), KeyValue::new(tool::EFFECT, self.effect.code())];
        if let Some((version, source, schema)) = &self.pin {
            attributes.push(KeyValue::new(tool::VERSION, version.clone()));
            attributes.push(KeyValue::new(tool::SOURCE_DIGEST, source.to_string()));
            attributes.push(KeyValue::new(tool::SCHEMA_DIGEST, schema.to_string()));
        }
        attributes
    }
}
