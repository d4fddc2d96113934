//! Finds what a dotted name means.
//!
//! The search goes outward, scope by scope, and counts every column that the name could mean. It
//! stops only at a match that certainly hides the rest. A name with no match is a gap.

use super::Resolver;
use crate::plan::{Mention, NameId, Relation, ScopeId};
use crate::{Dialect, Gap};

/// A qualifier is at most `database.schema.table`.
const MAX_QUALIFIER: usize = 3;

/// How well a name is accounted for, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    None,
    /// The source that it names has no such column.
    Missing,
    Possible,
    Certain,
}

impl Resolver<'_> {
    pub(super) fn read(&mut self, scope: ScopeId, path: &[NameId], mention: Mention) {
        let column = self.search(scope, path, Self::column_in);
        if mention == Mention::Keyword {
            return;
        }
        // A table's name alone stands for its whole row, though in PostgreSQL any column comes first.
        let may_be_row = path.len() == 1
            && match self.dialect {
                Dialect::Postgres => column != Match::Certain,
                Dialect::BigQuery | Dialect::Generic => true,
                Dialect::MySql | Dialect::Sqlite | Dialect::Snowflake => false,
            };
        let row = if may_be_row { self.search(scope, path, Self::row_in) } else { Match::None };
        self.account_for(column.max(row));
    }

    /// Reads the whole of the row or struct that `path.*` names.
    pub(super) fn read_row(&mut self, scope: ScopeId, path: &[NameId]) {
        let row = self.search(scope, path, Self::row_in);
        let field =
            if self.dialect.has_dotted_fields() { self.search(scope, path, Self::column_in) } else { Match::None };
        self.account_for(row.max(field));
    }

    /// Whether a certain match for `path` in `scope` rules out the scopes around it.
    pub(super) fn hides(&self, scope: ScopeId, path: &[NameId]) -> bool {
        !self.plan.scopes[scope].porous && !path.iter().any(|name| self.cased.contains(*name))
    }

    fn search(&mut self, scope: ScopeId, path: &[NameId], look: fn(&mut Self, ScopeId, &[NameId]) -> Match) -> Match {
        let mut best = Match::None;
        let (mut next, mut moved) = (Some(scope), false);
        while let Some(scope) = next {
            moved |= self.plan.scopes[scope].movable && best < Match::Possible;
            let found = look(self, scope, path);
            best = best.max(found);
            if found == Match::Certain && self.hides(scope, path) {
                break;
            }
            next = self.plan.scopes[scope].parent;
        }
        if moved { Match::None } else { best }
    }

    fn account_for(&mut self, found: Match) {
        if found < Match::Possible {
            self.gaps.insert(Gap::UnknownColumn);
        }
        self.understood &= found != Match::None;
    }

    fn column_in(&mut self, scope: ScopeId, path: &[NameId]) -> Match {
        let is_alias =
            self.outputs[scope].names.contains(path[0]) && (path.len() == 1 || self.dialect.has_dotted_fields());
        let mut best = if is_alias { Match::Possible } else { Match::None };
        for source in &self.sources[scope] {
            for length in 0..path.len().min(MAX_QUALIFIER + 1) {
                let (qualifier, column) = path.split_at(length);
                let fits = if length == 0 {
                    path.len() == 1 || self.dialect.has_dotted_fields()
                } else {
                    source.is_called(qualifier)
                };
                if !fits {
                    continue;
                }
                let schema = source.schema(&mut self.schemas);
                let found = if source.heading.names.contains(column[0]) {
                    if let Some(schema) = schema {
                        schema.read(column);
                    }
                    if column.len() == 1 && length <= source.name.len() { Match::Certain } else { Match::Possible }
                } else if length == 0 {
                    Match::None
                } else if matches!(source.relation, Relation::Values(_))
                    || schema.as_ref().is_some_and(|schema| !schema.has_columns())
                {
                    Match::Possible
                } else {
                    if let Some(schema) = schema {
                        schema.doubted = true;
                    }
                    Match::Missing
                };
                best = best.max(found);
            }
        }
        best
    }

    fn row_in(&mut self, scope: ScopeId, path: &[NameId]) -> Match {
        let mut best = Match::None;
        for source in self.sources[scope].iter().filter(|source| source.is_called(path)) {
            if let Some(schema) = source.schema(&mut self.schemas) {
                schema.read_many(&source.heading.names);
            }
            best = best.max(if path.len() <= source.name.len() { Match::Certain } else { Match::Possible });
        }
        best
    }
}
