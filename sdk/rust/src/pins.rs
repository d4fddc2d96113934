//! Who decides, and with what: agents, tools and models, and the pins that say which code they were.
//!
//! Pins are optional for recording. A decision whose agent or tools lack them cannot be replayed.

use glassbox_dbom::{Digest, Urn, value_digest};
use opentelemetry::KeyValue;
use serde_json::Value;

use crate::profile::{URN, agent, model, optional, tool};

/// Something that makes decisions.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(crate) id: String,
    workflow: String,
    workflow_version: Option<String>,
    pin: Option<(String, Digest)>,
    urn: Option<Urn>,
}

impl Agent {
    /// The agent `id`, at work in `workflow`.
    pub fn new(id: impl Into<String>, workflow: impl Into<String>) -> Self {
        Self { id: id.into(), workflow: workflow.into(), workflow_version: None, pin: None, urn: None }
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

    /// Names the agent's own entity in the catalog.
    #[must_use]
    pub fn with_urn(self, urn: Urn) -> Self {
        Self { urn: Some(urn), ..self }
    }

    pub(crate) fn attributes(&self) -> Vec<KeyValue> {
        let mut attributes =
            vec![KeyValue::new(agent::ID, self.id.clone()), KeyValue::new(agent::WORKFLOW, self.workflow.clone())];
        attributes.extend(optional(agent::WORKFLOW_VERSION, self.workflow_version.as_ref()));
        if let Some((version, source)) = &self.pin {
            attributes.push(KeyValue::new(agent::VERSION, version.clone()));
            attributes.push(KeyValue::new(agent::SOURCE_DIGEST, source.to_string()));
        }
        attributes.extend(optional(URN, self.urn.as_ref()));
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
    urn: Option<Urn>,
}

impl Tool {
    /// The tool `id`, whose calls have `effect`.
    pub fn new(id: impl Into<String>, effect: Effect) -> Self {
        Self { id: id.into(), effect, pin: None, urn: None }
    }

    /// Pins the tool to a version, the SHA-256 of its source and the value digest of its arguments' schema.
    #[must_use]
    pub fn pinned(self, version: impl Into<String>, source: impl AsRef<[u8]>, schema: &Value) -> Self {
        Self { pin: Some((version.into(), Digest::of(source), value_digest(schema))), ..self }
    }

    /// Names the tool's own entity in the catalog.
    #[must_use]
    pub fn with_urn(self, urn: Urn) -> Self {
        Self { urn: Some(urn), ..self }
    }

    pub(crate) fn attributes(&self) -> Vec<KeyValue> {
        let mut attributes =
            vec![KeyValue::new(tool::NAME, self.id.clone()), KeyValue::new(tool::EFFECT, self.effect.code())];
        if let Some((version, source, schema)) = &self.pin {
            attributes.push(KeyValue::new(tool::VERSION, version.clone()));
            attributes.push(KeyValue::new(tool::SOURCE_DIGEST, source.to_string()));
            attributes.push(KeyValue::new(tool::SCHEMA_DIGEST, schema.to_string()));
        }
        attributes.extend(optional(URN, self.urn.as_ref()));
        attributes
    }
}

/// A language model.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) id: String,
    version: Option<String>,
    source_digest: Option<Digest>,
    urn: Option<Urn>,
}

impl Model {
    /// The model that its provider knows as `id`.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), version: None, source_digest: None, urn: None }
    }

    /// Names the model's version.
    #[must_use]
    pub fn with_version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Pins the model to the SHA-256 of its weights.
    #[must_use]
    pub fn with_source_digest(self, digest: Digest) -> Self {
        Self { source_digest: Some(digest), ..self }
    }

    /// Names the model's own entity in the catalog.
    #[must_use]
    pub fn with_urn(self, urn: Urn) -> Self {
        Self { urn: Some(urn), ..self }
    }

    pub(crate) fn attributes(&self) -> Vec<KeyValue> {
        let attributes = [
            optional(model::NAME, Some(&self.id)),
            optional(model::VERSION, self.version.as_ref()),
            optional(model::SOURCE_DIGEST, self.source_digest),
            optional(URN, self.urn.as_ref()),
        ];
        attributes.into_iter().flatten().collect()
    }
}
