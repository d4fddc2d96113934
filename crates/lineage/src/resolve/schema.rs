//! The catalog's tables in the plan's numbering, and the record of what is read from each.

use std::collections::{HashMap, HashSet};

use fixedbitset::FixedBitSet;
use glassbox_dbom::Digest;

use crate::plan::{NameId, Plan, name_digest};
use crate::{Dialect, Read, Table, TableName};

/// The plan's names, and after them the names that only the catalog has.
pub(super) struct Names {
    dialect: Dialect,
    ids: HashMap<Digest, NameId>,
    /// Names that may stand for two different things, told apart only by case.
    pub cased: FixedBitSet,
}

impl Names {
    pub fn new(plan: &Plan, dialect: Dialect) -> Self {
        let ids = plan.names.iter().copied().zip(0..).collect();
        Self { dialect, ids, cased: plan.cased.iter().copied().collect() }
    }

    fn id(&mut self, name: &str) -> NameId {
        let next = self.ids.len();
        let id = *self.ids.entry(name_digest(name)).or_insert(next);
        let folded_by_ingestion = self.dialect == Dialect::Snowflake && !name.contains(char::is_uppercase);
        if self.dialect.case_matters(name) && !folded_by_ingestion {
            self.cased.grow_and_insert(id);
        }
        id
    }
}

struct Column {
    spelling: String,
    /// A dot may separate nested fields or be part of a name, so a column can have two paths.
    paths: Vec<Vec<NameId>>,
}

/// One table of the statement.
#[derive(Default)]
pub(super) struct Schema {
    known: bool,
    columns: Vec<Column>,
    /// Every path and every start of one.
    prefixes: HashSet<Vec<NameId>>,
    /// The names of the top-level columns.
    pub heading: FixedBitSet,
    /// The top-level columns that are read with all their fields.
    read: FixedBitSet,
    read_fields: HashSet<Vec<NameId>>,
    wildcard: bool,
    /// A name that was not found may be a column of this table.
    pub doubted: bool,
}

impl Schema {
    pub fn new(table: Option<Table>, names: &mut Names) -> Self {
        let mut schema = Self { known: table.is_some(), ..Self::default() };
        for spelling in table.unwrap_or_default().columns {
            let mut paths = vec![vec![names.id(&spelling)]];
            if spelling.contains('.') {
                paths.push(spelling.split('.').map(|field| names.id(field)).collect());
            }
            for path in &paths {
                schema.heading.grow_and_insert(path[0]);
                schema.prefixes.extend((2..=path.len()).map(|length| path[..length].to_vec()));
            }
            schema.columns.push(Column { spelling, paths });
        }
        schema
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Reads the deepest field along `path` that the catalog lists.
    pub fn read(&mut self, path: &[NameId]) {
        match (2..=path.len()).map(|length| &path[..length]).take_while(|field| self.prefixes.contains(*field)).last() {
            Some(field) => self.read_fields.extend([field.to_vec()]),
            None => self.read.grow_and_insert(path[0]),
        }
    }

    /// Reads columns that the statement selects by a rule and not by name.
    pub fn read_many(&mut self, columns: &FixedBitSet) {
        self.read.union_with(columns);
        self.wildcard = true;
    }

    pub fn into_read(self, table: TableName, understood: bool) -> Read {
        let complete = understood && self.has_columns() && !self.doubted;
        let is_read = |path: &Vec<NameId>| {
            self.read.contains(path[0]) || (2..=path.len()).any(|length| self.read_fields.contains(&path[..length]))
        };
        let columns = self.columns.into_iter().filter(|column| column.paths.iter().any(is_read));
        Read {
            table,
            known: self.known,
            columns: columns.map(|column| column.spelling).collect(),
            complete,
            wildcard: self.wildcard,
        }
    }
}
