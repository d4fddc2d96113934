//! The structure of a dataset: all of a schema that a decision can depend on.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::{Digest, FieldPath};

use crate::{ChangeKind, Effect};

/// One entry of a schema.
#[derive(Debug, Clone)]
pub struct Column {
    /// Its path.
    pub path: FieldPath,
    /// DataHub's coarse type, which does not tell an integer from a decimal.
    pub logical_type: String,
    /// The platform's own type.
    pub native_type: String,
    /// Whether it may be null.
    pub nullable: bool,
    /// The value digest of its whole entry.
    pub digest: Digest,
}

/// Fields and their types, without stamps, descriptions, tags or order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schema(BTreeMap<FieldPath, Shape>);

/// The members of a union share one path, so a field has a set of types.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Shape {
    types: BTreeSet<(String, String)>,
    nullable: bool,
    digest: Option<Digest>,
}

impl FromIterator<Column> for Schema {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        let mut fields = BTreeMap::<FieldPath, Shape>::new();
        for column in columns {
            let shape = fields.entry(column.path).or_default();
            shape.types.insert((column.logical_type, column.native_type));
            shape.nullable |= column.nullable;
            shape.digest = shape.digest.max(Some(column.digest));
        }
        Self(fields)
    }
}

impl Schema {
    /// What replacing this schema by `next` does.
    pub fn effects_of(&self, next: &Self) -> BTreeSet<Effect> {
        let mut added: BTreeSet<_> = next.0.keys().filter(|path| !self.0.contains_key(path)).collect();
        let mut effects = BTreeSet::new();
        let (gone, come) = (self.absent_from(next), next.absent_from(self));
        for (path, before) in &self.0 {
            // Ingestion may start or stop folding case, which alters no column.
            let name = folded(path);
            let path = match (gone.get(&name).map(Vec::as_slice), come.get(&name).map(Vec::as_slice)) {
                (Some(&[old]), Some(&[new])) if old == path => new,
                _ => path,
            };
            added.remove(path);
            let kind = match next.0.get(path) {
                None => ChangeKind::SchemaFieldRemoved,
                Some(after) if after.types != before.types => ChangeKind::SchemaFieldTypeChanged,
                Some(after) if after.nullable && !before.nullable => ChangeKind::SchemaFieldMadeNullable,
                Some(_) => continue,
            };
            effects.insert(next.effect(kind, path));
        }
        effects.extend(added.into_iter().map(|path| next.effect(ChangeKind::SchemaFieldAdded, path)));
        effects
    }

    /// The paths that `other` lacks, by their spelling in lower case.
    fn absent_from(&self, other: &Self) -> BTreeMap<String, Vec<&FieldPath>> {
        let mut absent = BTreeMap::<_, Vec<_>>::new();
        for path in self.0.keys().filter(|path| !other.0.contains_key(path)) {
            absent.entry(folded(path)).or_default().push(path);
        }
        absent
    }

    fn effect(&self, kind: ChangeKind, path: &FieldPath) -> Effect {
        Effect { kind, field: Some(path.clone()), after: self.0.get(path).and_then(|shape| shape.digest) }
    }
}

fn folded(path: &FieldPath) -> String {
    path.as_str().to_lowercase()
}
