//! Where a value came from, and what part it played in a decision.

use glassbox_dbom::{Digest, Urn};
use opentelemetry::KeyValue;

use crate::profile::evidence;

/// The source of a value that a run read.
#[derive(Debug, Clone)]
pub struct Evidence {
    entity_type: String,
    asset: Option<Urn>,
    field: Option<Urn>,
    role: Role,
    complete: bool,
}

/// The part that evidence plays in a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// What the decision is about.
    Input,
    /// Something consulted.
    Reference,
    /// A bound on the outcome.
    Constraint,
    /// A rule applied.
    Policy,
    /// Something remembered from an earlier run.
    Memory,
    /// Where the outcome goes.
    OutputTarget,
}

impl Evidence {
    /// One field of a dataset.
    pub fn field(dataset: &Urn, field: &str) -> Self {
        Self { field: Some(dataset.field(field)), ..Self::asset(dataset) }
    }

    /// An asset as a whole, so that a change to any of its fields may affect the decision.
    pub fn asset(asset: &Urn) -> Self {
        Self { asset: Some(asset.clone()), ..Self::uncatalogued(asset.entity_type()) }
    }

    /// Something that the catalog does not know, of a kind such as `document`.
    pub fn uncatalogued(entity_type: impl Into<String>) -> Self {
        Self { entity_type: entity_type.into(), asset: None, field: None, role: Role::Input, complete: false }
    }

    /// Gives it a role other than [`Role::Input`].
    #[must_use]
    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Vouches that the fields which the run observes are all that it read of this dataset, so that a
    /// change to another field spares the decision.
    ///
    /// It counts only if every observation of the dataset says so and names a field.
    #[must_use]
    pub fn complete(self) -> Self {
        Self { complete: true, ..self }
    }

    pub(crate) fn attributes(&self, value: Option<Digest>) -> Vec<KeyValue> {
        let optional = [
            self.asset.as_ref().map(|urn| KeyValue::new(evidence::URN, urn.to_string())),
            self.field.as_ref().map(|urn| KeyValue::new(evidence::FIELD_URN, urn.to_string())),
            self.complete.then(|| KeyValue::new(evidence::FIELD_LINEAGE, "COMPLETE")),
            value.map(|digest| KeyValue::new(evidence::DIGEST, digest.to_string())),
        ];
        let required = [
            KeyValue::new(evidence::ENTITY_TYPE, self.entity_type.clone()),
            KeyValue::new(evidence::STATE, "OBSERVED"),
            KeyValue::new(evidence::ROLE, self.role.code()),
            KeyValue::new(evidence::CAPTURE_METHOD, "SDK_EVENT"),
        ];
        required.into_iter().chain(optional.into_iter().flatten()).collect()
    }
}

impl Role {
    fn code(self) -> &'static str {
        match self {
            Self::Input => "INPUT",
            Self::Reference => "REFERENCE",
            Self::Constraint => "CONSTRAINT",
            Self::Policy => "POLICY",
            Self::Memory => "MEMORY",
            Self::OutputTarget => "OUTPUT_TARGET",
        }
    }
}
