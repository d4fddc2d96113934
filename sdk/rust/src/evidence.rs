//! Where a value came from, and what part it played in a decision.

use glassbox_dbom::{Digest, Urn};
use opentelemetry::KeyValue;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    Error,
    profile::{URN, evidence, optional},
    script::Question,
};

/// Every byte but those that RFC 3986 leaves unreserved.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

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

    /// The output of an earlier run, so that what recalls that decision can reach this one.
    pub fn decision(run_id: &str) -> Result<Self, Error> {
        let urn = format!("urn:li:document:glassbox.run.{}", utf8_percent_encode(run_id, ENCODED));
        let urn = urn.parse().ok().filter(|_| !run_id.is_empty()).ok_or(Error::NotARunId)?;
        Ok(Self { asset: Some(urn), ..Self::uncatalogued("decision") })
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

    /// How a replay's request names it.
    pub(crate) fn question(&self) -> Question {
        match self.field.as_ref().or(self.asset.as_ref()).and_then(Urn::as_field) {
            Some((dataset, field)) => Question::Read { asset: Some(dataset), field: Some(field) },
            None => Question::Read { asset: self.asset.clone(), field: None },
        }
    }

    pub(crate) fn observed(&self, value: Option<Digest>) -> Vec<KeyValue> {
        self.attributes("OBSERVED", "SDK_EVENT", value)
    }

    pub(crate) fn declared(&self) -> Vec<KeyValue> {
        self.attributes("DECLARED", "OWNER_DECLARATION", None)
    }

    fn attributes(&self, state: &'static str, method: &'static str, value: Option<Digest>) -> Vec<KeyValue> {
        let required = [
            KeyValue::new(evidence::ENTITY_TYPE, self.entity_type.clone()),
            KeyValue::new(evidence::STATE, state),
            KeyValue::new(evidence::ROLE, self.role.code()),
            KeyValue::new(evidence::CAPTURE_METHOD, method),
        ];
        let others = [
            optional(URN, self.asset.as_ref()),
            optional(evidence::FIELD_URN, self.field.as_ref()),
            optional(evidence::FIELD_LINEAGE, self.complete.then_some("COMPLETE")),
            optional(evidence::DIGEST, value),
        ];
        required.into_iter().chain(others.into_iter().flatten()).collect()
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
