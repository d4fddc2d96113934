//! The stored form of a statement: a flat list of steps over numbered scopes, names and tables.
//!
//! A scope is one `SELECT`, or one statement that writes. Steps add sources to it, read names in it
//! and give it outputs. A step sees only what earlier steps have added. The list is flat so that
//! neither storing it nor running it recurses.

use std::collections::BTreeSet;

use glassbox_dbom::Digest;
use serde::{Deserialize, Serialize};

use crate::{Gap, TableName};

/// An index into [`Plan::names`].
pub(crate) type NameId = usize;
/// An index into [`Plan::scopes`].
pub(crate) type ScopeId = usize;
/// An index into [`Plan::tables`].
pub(crate) type TableId = usize;

/// Stands for a name in any case. Even a bare word can be a value whose quotes were forgotten, so
/// names are only ever compared, and the spelling that is reported is the catalog's.
pub(crate) fn name_digest(name: &str) -> Digest {
    Digest::of_parts("glassbox.sql.name.v1", &[name.to_lowercase().as_bytes()])
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub tables: Vec<TableName>,
    pub written: BTreeSet<TableId>,
    pub names: Vec<Digest>,
    /// Names that may stand for two different things, told apart only by case.
    pub cased: BTreeSet<NameId>,
    pub scopes: Vec<Scope>,
    pub steps: Vec<(ScopeId, Step)>,
    pub gaps: BTreeSet<Gap>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Scope {
    /// Where a name is sought next.
    pub parent: Option<ScopeId>,
    /// Some clause sees only part of the sources, so a name found here may still mean an outer column.
    pub porous: bool,
    /// SQLite binds a CTE's outer references where the CTE is used, which may not be `parent`.
    pub movable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    /// Adds a source, which `name` qualifies.
    Source { name: Vec<NameId>, relation: Relation },
    /// Reads a dotted name.
    Read(Vec<NameId>, Mention),
    /// Reads these columns on both sides of a join, whose right side starts at source `right`.
    Using { right: usize, columns: Vec<NameId> },
    /// Reads the columns that both sides of a join have.
    Natural { right: usize },
    /// Reads all the columns of the sources that `of` names, or of every source, and may output them.
    Star { of: Vec<NameId>, except: Vec<NameId>, output: bool },
    /// Outputs a column, under a name if that is known.
    Output(Option<NameId>),
    /// Withdraws an output's name.
    Unname(NameId),
}

/// What a source draws its rows from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Relation {
    Table(TableId),
    /// Another scope's outputs. What they read has been counted there.
    Outputs(ScopeId),
    /// Rows of no table, such as an array's elements, which have these columns and perhaps more.
    Values(Vec<NameId>),
}

/// What a name is expected to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mention {
    Column,
    /// A keyword, such as `DAY`, unless there is a column of that name.
    Keyword,
}
