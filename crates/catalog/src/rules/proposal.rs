//! A wish to change one aspect, whichever interface it came through.
//!
//! Its constructors make every check that needs no stored state. That is also the line between the
//! failures that an asynchronous writer hears of and those that it does not.

use serde::Deserialize;
use serde_json::Value;

use super::patch::Patch;
use super::revision::Json;
use super::{AspectType, Conditions, Headers, Refusal, SystemMetadata, Urn, validation};

pub struct Proposal {
    pub(super) urn: Urn,
    pub(super) aspect: &'static AspectType,
    pub(super) action: Action,
    pub(super) conditions: Conditions,
    pub(super) metadata: SystemMetadata,
}

pub(super) enum Action {
    Put(Mode, Json),
    Patch(Patch),
    Delete,
}

/// What a whole new value may find in its place.
#[derive(Clone, Copy)]
pub enum Mode {
    /// Anything.
    Upsert,
    /// No such aspect.
    Create,
    /// No such entity.
    CreateEntity,
}

/// An aspect's value or patch with what accompanies it, in OpenAPI v3's layout.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    #[serde(default)]
    pub value: Value,
    pub system_metadata: Option<SystemMetadata>,
    pub headers: Option<Headers>,
}

impl Proposal {
    pub fn put(urn: Urn, aspect: &'static AspectType, mode: Mode, envelope: Envelope) -> Result<Self, Refusal> {
        validation::check(aspect, &envelope.value)?;
        Self::new(urn, aspect, Action::Put(mode, Json::new(&envelope.value)), envelope)
    }

    pub fn patch(urn: Urn, aspect: &'static AspectType, mut envelope: Envelope) -> Result<Self, Refusal> {
        let patch = Patch::parse(envelope.value.take())?;
        // DataHub's generic path drops the headers, and with them any condition.
        let envelope = if patch.is_generic() { Envelope::default() } else { envelope };
        Self::new(urn, aspect, Action::Patch(patch), envelope)
    }

    /// Deletes an aspect, or the whole entity if it is the key aspect.
    pub fn delete(urn: Urn, aspect: &'static AspectType) -> Self {
        let (conditions, metadata) = Default::default();
        Self { urn, aspect, action: Action::Delete, conditions, metadata }
    }

    fn new(urn: Urn, aspect: &'static AspectType, action: Action, envelope: Envelope) -> Result<Self, Refusal> {
        urn.check_writable()?;
        let conditions = Conditions::parse(envelope.headers.unwrap_or_default())?;
        let metadata = envelope.system_metadata.unwrap_or_default();
        Ok(Self { urn, aspect, action, conditions, metadata })
    }

    pub fn aspect(&self) -> &'static AspectType {
        self.aspect
    }
}
