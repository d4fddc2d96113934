//! The conditions that last for as long as a member of an aspect is true.

use glassbox_dbom::Urn;
use glassbox_materiality::Change;
use serde_json::Value;

/// One such member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    Removed,
    Deprecated,
}

impl Flag {
    pub const ALL: [Self; 2] = [Self::Removed, Self::Deprecated];

    /// The flag that began a condition, and the entity that has it.
    pub fn behind(change: &Change) -> Option<(Self, Urn)> {
        let source = change.source()?;
        let (member, field) = source.split_once(' ').map_or((source, None), |(member, field)| (member, Some(field)));
        let flag = Self::ALL.into_iter().find(|flag| flag.member() == member)?;
        Some((flag, field.map_or(Some(change.asset.clone()), |field| field.parse().ok())?))
    }

    /// The source of its condition on `entity`. Each column of a dataset is one of its own. A column's
    /// entity is removed by mere housekeeping, so only the schema can say that the column is gone.
    pub fn source(self, entity: &Urn) -> Option<String> {
        match (self, entity.as_field()) {
            (_, None) => Some(self.member().to_owned()),
            (Self::Deprecated, Some(_)) => Some(format!("{} {entity}", self.member())),
            (Self::Removed, Some(_)) => None,
        }
    }

    pub fn aspect(self) -> &'static str {
        if self == Self::Removed { "status" } else { "deprecation" }
    }

    pub fn is_set(self, aspect: &Value) -> bool {
        aspect[self.member()] == true
    }

    fn member(self) -> &'static str {
        if self == Self::Removed { "removed" } else { "deprecated" }
    }
}
