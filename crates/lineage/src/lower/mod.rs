//! From a syntax tree to a [`Plan`].
//!
//! The parts of the tree that make scopes are taken out and lowered by hand. What remains is swept
//! by a visitor, so that a column in a clause that this module has never heard of is still counted.

mod calls;
mod change;
mod expression;
mod from;
mod query;

use std::collections::{HashMap, HashSet};

use sqlparser::ast::{Ident, ObjectName, Statement};

use crate::plan::{Mention, NameId, Plan, Relation, Scope, ScopeId, Step, TableId, name_digest};
use crate::{Dialect, Gap, MAX_SOURCES, TableName, Unparsable};

type Lowered<T = ()> = Result<T, Unparsable>;

/// A plan in the making.
pub(crate) struct Lowering {
    dialect: Dialect,
    plan: Plan,
    names: HashMap<String, NameId>,
    tables: HashMap<TableName, TableId>,
    /// How many sources each scope has so far.
    sources: Vec<usize>,
    /// Every name that qualifies a source so far.
    qualifiers: HashSet<NameId>,
    /// The outputs of the common table expressions in sight, by `WITH` clause, innermost last.
    ctes: Vec<HashMap<String, ScopeId>>,
    /// How many expressions the visitor is inside.
    depth: usize,
}

impl Lowering {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            plan: Plan::default(),
            names: HashMap::new(),
            tables: HashMap::new(),
            sources: Vec::new(),
            qualifiers: HashSet::new(),
            ctes: Vec::new(),
            depth: 0,
        }
    }

    pub fn top_level(&mut self, statement: &mut Statement) -> Lowered {
        let scope = self.scope(None);
        self.statement(statement, scope)
    }

    pub fn gap(&mut self, gap: Gap) {
        self.plan.gaps.insert(gap);
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    fn scope(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.plan.scopes.push(Scope { parent, porous: false, movable: false });
        self.sources.push(0);
        self.plan.scopes.len() - 1
    }

    /// A new scope that sees what encloses `scope`, but not `scope` itself.
    fn sibling(&mut self, scope: ScopeId) -> ScopeId {
        self.scope(self.plan.scopes[scope].parent)
    }

    fn step(&mut self, scope: ScopeId, step: Step) {
        self.plan.steps.push((scope, step));
    }

    fn source(&mut self, scope: ScopeId, name: &[Ident], relation: Relation) -> Lowered {
        self.sources[scope] += 1;
        if self.sources[scope] > MAX_SOURCES {
            return Err(Unparsable::TooComplex);
        }
        let name = self.path(name);
        self.qualifiers.extend(name.last());
        self.step(scope, Step::Source { name, relation });
        Ok(())
    }

    fn read(&mut self, scope: ScopeId, name: &[Ident], mention: Mention) {
        let path = self.path(name);
        self.step(scope, Step::Read(path, mention));
    }

    fn read_all(&mut self, scope: ScopeId, of: &[Ident], output: bool) {
        let of = self.path(of);
        self.step(scope, Step::Star { of, except: Vec::new(), output });
    }

    fn output(&mut self, scope: ScopeId, name: Option<&Ident>) {
        let name = name.map(|name| self.name(name));
        self.step(scope, Step::Output(name));
    }

    fn name(&mut self, name: &Ident) -> NameId {
        let id = *self.names.entry(name.value.to_lowercase()).or_insert_with(|| {
            self.plan.names.push(name_digest(&name.value));
            self.plan.names.len() - 1
        });
        if self.dialect.case_matters(&self.dialect.stored(name)) {
            self.plan.cased.insert(id);
        }
        id
    }

    fn path<'a>(&mut self, names: impl IntoIterator<Item = &'a Ident>) -> Vec<NameId> {
        names.into_iter().map(|name| self.name(name)).collect()
    }

    fn table(&mut self, name: &[Ident]) -> TableId {
        *self.tables.entry(TableName::new(self.dialect, name)).or_insert_with_key(|name| {
            self.plan.tables.push(name.clone());
            self.plan.tables.len() - 1
        })
    }

    /// The parts of a name, or a gap if one is computed, as in Snowflake's `IDENTIFIER(…)`.
    fn parts(&mut self, name: &ObjectName) -> Option<Vec<Ident>> {
        let parts: Option<Vec<_>> = name.0.iter().map(|part| part.as_ident().cloned()).collect();
        if parts.is_none() {
            self.gap(Gap::OpaqueCall);
        }
        parts
    }
}
