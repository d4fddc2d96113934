//! What a statement read and wrote, and what could not be proven about it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::TableName;

/// A statement's reads and writes, in the catalog's terms.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lineage {
    /// The tables read, in order of first mention. Two names for one table give two entries.
    pub reads: Vec<Read>,
    /// The tables written.
    pub writes: Vec<TableName>,
    /// Why there may be reads that are not listed. Empty if there are none.
    pub unresolved: BTreeSet<Gap>,
}

impl Lineage {
    /// Whether every table and column that was read is listed.
    pub fn is_resolved(&self) -> bool {
        self.unresolved.is_empty()
    }
}

/// What was read of one table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Read {
    /// The table, as the statement names it.
    pub table: TableName,
    /// Whether the catalog has the table. If not, the name is only claimed.
    pub known: bool,
    /// The columns read, in the catalog's spelling and order.
    pub columns: Vec<String>,
    /// Whether it is proven that no other column was read.
    pub complete: bool,
    /// Whether a new column could be read too, by `*`, a whole-row reference or a natural join.
    pub wildcard: bool,
}

/// A reason why a statement's reads are not fully known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Gap {
    /// The catalog lacks a table that was read, or its schema.
    UnknownTable,
    /// A name is no column that the catalog lists.
    UnknownColumn,
    /// A procedure, a table function or a function that is not built in could read anything.
    OpaqueCall,
    /// The statement parses, but what some part of it reads is not modelled.
    UnsupportedSyntax,
    /// The text may have been cut short.
    Truncated,
}
