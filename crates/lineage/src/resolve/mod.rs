//! Runs a [`Plan`] against the catalog's schemas.
//!
//! A read is counted where it names a table's column, so a subquery or CTE passes on nothing but the
//! names of its outputs. Those are bit sets, which keeps a long chain of `SELECT *` over a wide table cheap.

mod bind;
mod schema;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use crate::plan::{NameId, Plan, Relation, ScopeId, Step, TableId};
use crate::{Dialect, Gap, Lineage, Table, TableName};
use schema::{Names, Schema};

/// The columns that a source or a scope is known to have.
#[derive(Clone, Default)]
struct Heading {
    names: FixedBitSet,
    /// There are columns whose names are not known.
    partial: bool,
}

struct Source<'a> {
    name: &'a [NameId],
    relation: &'a Relation,
    heading: Heading,
}

struct Resolver<'a> {
    plan: &'a Plan,
    dialect: Dialect,
    cased: FixedBitSet,
    schemas: BTreeMap<TableId, Schema>,
    sources: Vec<Vec<Source<'a>>>,
    outputs: Vec<Heading>,
    gaps: BTreeSet<Gap>,
    /// No gap so far could hide a read of just any table.
    understood: bool,
}

pub(crate) fn run(plan: &Plan, dialect: Dialect, mut catalog: impl FnMut(&TableName) -> Option<Table>) -> Lineage {
    let mut names = Names::new(plan, dialect);
    let mut schemas = BTreeMap::new();
    for (_, step) in &plan.steps {
        if let Step::Source { relation: Relation::Table(table), .. } = step {
            schemas.entry(*table).or_insert_with(|| Schema::new(catalog(&plan.tables[*table]), &mut names));
        }
    }
    let mut resolver = Resolver {
        plan,
        dialect,
        cased: names.cased,
        schemas,
        sources: plan.scopes.iter().map(|_| Vec::new()).collect(),
        outputs: vec![Heading::default(); plan.scopes.len()],
        gaps: plan.gaps.clone(),
        understood: plan.gaps.is_empty(),
    };
    for (scope, step) in &plan.steps {
        resolver.step(*scope, step);
    }
    resolver.finish()
}

impl<'a> Resolver<'a> {
    fn step(&mut self, scope: ScopeId, step: &'a Step) {
        match step {
            Step::Source { name, relation } => {
                let heading = self.heading(relation);
                self.sources[scope].push(Source { name, relation, heading });
            }
            Step::Read(path, mention) => self.read(scope, path, *mention),
            Step::Using { right, columns } => columns.iter().for_each(|column| self.using(scope, *right, *column)),
            Step::Natural { right } => self.natural(scope, *right),
            Step::Star { of, except, output } => {
                let heading = self.star(scope, of, except);
                if *output {
                    self.outputs[scope].names.union_with(&heading.names);
                    self.outputs[scope].partial |= heading.partial;
                }
            }
            Step::Output(Some(name)) => self.outputs[scope].names.grow_and_insert(*name),
            Step::Output(None) => self.outputs[scope].partial = true,
            Step::Unname(name) => {
                remove(&mut self.outputs[scope].names, *name);
                self.outputs[scope].partial = true;
            }
        }
    }

    fn heading(&self, relation: &Relation) -> Heading {
        let mut heading = match relation {
            Relation::Table(table) => Heading { names: self.schemas[table].heading.clone(), partial: false },
            Relation::Outputs(scope) => self.outputs[*scope].clone(),
            Relation::Values(columns) => Heading { names: columns.iter().copied().collect(), partial: true },
        };
        heading.partial |= heading.names.is_clear();
        heading
    }

    fn using(&mut self, scope: ScopeId, right: usize, column: NameId) {
        let (left, right) = self.sources[scope].split_at(right);
        for side in [left, right] {
            let has_column = |source: &Source| source.heading.names.contains(column);
            let found = side.iter().any(has_column);
            for source in side {
                if let Some(schema) = source.schema(&mut self.schemas) {
                    schema.doubted |= !found;
                    if has_column(source) {
                        schema.read(&[column]);
                    }
                }
            }
        }
    }

    fn natural(&mut self, scope: ScopeId, right: usize) {
        let (left, right) = self.sources[scope].split_at(right);
        for (side, others) in [(left, right), (right, left)] {
            let mut other = Heading::default();
            for source in others {
                other.names.union_with(&source.heading.names);
                other.partial |= source.heading.partial;
            }
            for source in side {
                if let Some(schema) = source.schema(&mut self.schemas) {
                    schema.read_many(&other.names);
                    schema.doubted |= other.partial;
                }
            }
        }
    }

    /// Reads what a star covers, and gives the columns that it stands for.
    fn star(&mut self, scope: ScopeId, of: &[NameId], except: &[NameId]) -> Heading {
        let mut heading = Heading::default();
        let mut matched = 0;
        for source in self.sources[scope].iter().filter(|source| of.is_empty() || source.is_called(of)) {
            let mut names = source.heading.names.clone();
            except.iter().filter(|name| !self.cased.contains(**name)).for_each(|name| remove(&mut names, *name));
            if let Some(schema) = source.schema(&mut self.schemas) {
                schema.read_many(&names);
            }
            heading.names.union_with(&names);
            heading.partial |= source.heading.partial;
            matched += 1;
        }
        // The qualifier may also be a struct or an outer query's table, and then the columns are not known.
        if !of.is_empty() && (matched != 1 || !self.hides(scope, of)) {
            self.read_row(scope, of);
            if matched != 1 {
                return Heading { names: FixedBitSet::new(), partial: true };
            }
        }
        heading
    }

    fn finish(mut self) -> Lineage {
        for schema in self.schemas.values() {
            if !schema.has_columns() {
                self.gaps.insert(Gap::UnknownTable);
            } else if schema.doubted {
                self.gaps.insert(Gap::UnknownColumn);
            }
        }
        let name = |table: TableId| self.plan.tables[table].clone();
        Lineage {
            reads: self
                .schemas
                .into_iter()
                .map(|(table, schema)| schema.into_read(name(table), self.understood))
                .collect(),
            writes: self.plan.written.iter().copied().map(name).collect(),
            unresolved: self.gaps,
        }
    }
}

impl Source<'_> {
    fn schema<'s>(&self, schemas: &'s mut BTreeMap<TableId, Schema>) -> Option<&'s mut Schema> {
        if let Relation::Table(table) = self.relation { schemas.get_mut(table) } else { None }
    }

    /// Whether `qualifier` can mean this source. Either may leave out the schema.
    fn is_called(&self, qualifier: &[NameId]) -> bool {
        !self.name.is_empty() && self.name.iter().rev().zip(qualifier.iter().rev()).all(|(ours, theirs)| ours == theirs)
    }
}

fn remove(names: &mut FixedBitSet, name: NameId) {
    if names.contains(name) {
        names.remove(name);
    }
}
