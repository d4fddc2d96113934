//! Tables, as a statement names them and as the catalog describes them.
//!
//! A table's name is the only text that survives parsing, since the catalog cannot be asked without
//! it. It survives only if it has the shape of an identifier: anything else, such as a file's path
//! or a string, may be a value, and is withheld behind its digest.

use glassbox_dbom::Digest;
use serde::{Deserialize, Serialize};
use sqlparser::ast::Ident;

use crate::Dialect;
use crate::plan::name_digest;

/// Longer than the longest identifier of any dialect but `BigQuery`.
const MAX_IDENTIFIER_BYTES: usize = 256;

/// What the catalog knows of a table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    /// The columns, with nested fields as dotted paths. Empty if the catalog has no schema.
    pub columns: Vec<String>,
}

impl Table {
    /// A table with these columns.
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect() }
    }
}

/// One part of a table's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Identifier {
    /// The name, in the case in which the database looks it up.
    Clear(String),
    /// The digest of a name that may be a value.
    Withheld(Digest),
}

impl Identifier {
    /// The name, unless it is withheld.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Clear(text) => Some(text),
            Self::Withheld(_) => None,
        }
    }

    /// Whether this is `known`, in any case. This is how a withheld name is confirmed.
    pub fn matches(&self, known: &str) -> bool {
        match self {
            Self::Clear(text) => text.to_lowercase() == known.to_lowercase(),
            Self::Withheld(digest) => *digest == name_digest(known),
        }
    }
}

/// A table as a statement names it, such as `shop.orders`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    dialect: Dialect,
    parts: Vec<Identifier>,
}

impl TableName {
    pub(crate) fn new(dialect: Dialect, written: &[Ident]) -> Self {
        let is_identifier = |(index, name): (usize, &Ident)| {
            let is_project = dialect == Dialect::BigQuery && index == 0 && written.len() > 2;
            let allowed =
                |letter: char| letter.is_alphanumeric() || "_$".contains(letter) || is_project && letter == '-';
            name.quote_style != Some('\'')
                && name.value.chars().all(allowed)
                && name.value.contains(char::is_alphabetic)
                && name.value.len() <= MAX_IDENTIFIER_BYTES
        };
        // The parts may be pieces of one path, split at its dots, so they are withheld together.
        let parts = if written.iter().enumerate().all(is_identifier) {
            written.iter().map(|name| Identifier::Clear(dialect.stored(name))).collect()
        } else {
            written.iter().map(|name| Identifier::Withheld(name_digest(&name.value))).collect()
        };
        Self { dialect, parts }
    }

    /// The parts, outermost first. There is at least one.
    pub fn parts(&self) -> &[Identifier] {
        &self.parts
    }

    /// The dotted names that a catalog may have for this table, likeliest first; none if it is withheld.
    ///
    /// Ingestion can be set to fold any name to lower case, and does so for Snowflake by default.
    pub fn spellings(&self) -> Vec<String> {
        let Some(parts) = self.parts.iter().map(Identifier::text).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let stored = parts.join(".");
        let lower = stored.to_lowercase();
        let candidates = match self.dialect {
            Dialect::Snowflake => vec![lower, stored],
            Dialect::Postgres | Dialect::MySql | Dialect::BigQuery => vec![stored, lower],
            Dialect::Sqlite | Dialect::Generic => vec![stored.clone(), lower, stored.to_uppercase()],
        };
        let mut distinct = Vec::new();
        for candidate in candidates {
            if !distinct.contains(&candidate) {
                distinct.push(candidate);
            }
        }
        distinct
    }
}
