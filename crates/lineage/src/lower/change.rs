//! Statements, and above all those that write.
//!
//! The target of `UPDATE`, `DELETE` or `MERGE` is also read, since its rows decide what happens.
//! The target of `INSERT` is read only by `RETURNING` and by a clause that handles conflicts.

use std::mem::take;

use sqlparser::ast::{
    ConflictTarget, Delete, FromTable, Ident, Insert, Merge, MergeAction, MergeInsertKind, MergeUpdateKind, ObjectName,
    OnInsert, OutputClause, Statement, TableObject, TableWithJoins, Update, UpdateTableFromKind,
};

use super::expression::take_factor;
use super::from::Role;
use super::{Lowered, Lowering};
use crate::Gap;
use crate::plan::{Mention, Relation, ScopeId};

impl Lowering {
    pub(super) fn statement(&mut self, statement: &mut Statement, scope: ScopeId) -> Lowered {
        match statement {
            Statement::Query(query) => self.query(query, scope).map(drop),
            Statement::Insert(insert) => self.insert(insert, scope),
            Statement::Update(update) => self.update(update, scope),
            Statement::Delete(delete) => self.delete(delete, scope),
            Statement::Merge(merge) => self.merge(merge, scope),
            Statement::Truncate(truncate) => {
                for target in &truncate.table_names {
                    self.write(&target.name);
                }
                Ok(())
            }
            Statement::CreateTable(create) if create.clone.is_none() && !create.external => {
                self.write(&create.name);
                self.sweep(&mut create.query, scope)
            }
            Statement::Set(set) => self.sweep(set, scope),
            Statement::StartTransaction { statements, .. } if statements.is_empty() => Ok(()),
            Statement::Commit { .. }
            | Statement::Rollback { .. }
            | Statement::Savepoint { .. }
            | Statement::ReleaseSavepoint { .. } => Ok(()),
            Statement::Call(_) | Statement::Execute { .. } => {
                self.gap(Gap::OpaqueCall);
                self.sweep(statement, scope)
            }
            _ => {
                self.gap(Gap::UnsupportedSyntax);
                self.sweep(statement, scope)
            }
        }
    }

    fn write(&mut self, name: &ObjectName) -> Option<Vec<Ident>> {
        let name = self.parts(name)?;
        let table = self.table(&name);
        self.plan.written.insert(table);
        Some(name)
    }

    fn insert(&mut self, insert: &mut Insert, scope: ScopeId) -> Lowered {
        let target = match &insert.table {
            TableObject::TableName(name) if insert.multi_table_insert_type.is_none() => self.write(name),
            _ => None,
        };
        let Some(target) = target else {
            self.gap(Gap::UnsupportedSyntax);
            return self.sweep(insert, scope);
        };
        let rows = self.sibling(scope);
        if let Some(mut query) = insert.source.take() {
            self.query(&mut query, rows)?;
        }

        if insert.on.is_some() || insert.returning.is_some() || insert.output.is_some() {
            let table = self.table(&target);
            let qualifier = insert.table_alias.take().map_or(target, |alias| vec![alias.alias]);
            self.source(scope, &qualifier, Relation::Table(table))?;
        }
        match insert.on.take() {
            Some(OnInsert::OnConflict(mut conflict)) => {
                self.source(scope, &[Ident::new("excluded")], Relation::Values(Vec::new()))?;
                if let Some(ConflictTarget::Columns { columns, .. }) = &conflict.conflict_target {
                    columns.chunks(1).for_each(|column| self.read(scope, column, Mention::Column));
                }
                self.sweep(&mut conflict, scope)?;
            }
            // MySQL's assignments also see the new row and the tables of the query.
            Some(mut assignments) => {
                if let Some(row) = insert.insert_alias.take() {
                    let name = self.parts(&row.row_alias).unwrap_or_default();
                    let columns = self.path(row.col_aliases.iter().flatten());
                    self.source(scope, &name, Relation::Values(columns))?;
                }
                self.plan.scopes[scope].parent = Some(rows);
                self.plan.scopes[scope].porous = true;
                self.sweep(&mut assignments, scope)?;
            }
            None => {}
        }
        self.select_list(insert.returning.take().unwrap_or_default(), scope)?;
        self.output_clause(insert.output.take(), scope)?;
        self.sweep(insert, scope)
    }

    fn update(&mut self, update: &mut Update, scope: ScopeId) -> Lowered {
        let target =
            TableWithJoins { relation: take_factor(&mut update.table.relation), joins: take(&mut update.table.joins) };
        self.from(vec![target], scope, Role::Change)?;
        if let Some(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) = update.from.take() {
            self.from(from, scope, Role::Read)?;
        }
        let (returning, output) = (update.returning.take(), update.output.take());
        self.sweep(update, scope)?;
        self.select_list(returning.unwrap_or_default(), scope)?;
        self.output_clause(output, scope)
    }

    fn delete(&mut self, delete: &mut Delete, scope: ScopeId) -> Lowered {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &mut delete.from;
        self.from(take(from), scope, Role::Change)?;
        self.from(delete.using.take().unwrap_or_default(), scope, Role::Read)?;
        let (returning, output) = (delete.returning.take(), delete.output.take());
        self.sweep(delete, scope)?;
        self.select_list(returning.unwrap_or_default(), scope)?;
        self.output_clause(output, scope)
    }

    fn merge(&mut self, merge: &mut Merge, scope: ScopeId) -> Lowered {
        for (factor, role) in [(&mut merge.table, Role::Change), (&mut merge.source, Role::Read)] {
            self.from(vec![TableWithJoins { relation: take_factor(factor), joins: Vec::new() }], scope, role)?;
        }
        let copies_rows = merge.clauses.iter().any(|clause| match &clause.action {
            MergeAction::Insert(insert) => !matches!(insert.kind, MergeInsertKind::Values(_)),
            MergeAction::Update(update) => !matches!(update.kind, MergeUpdateKind::Set(_)),
            MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => false,
        });
        if copies_rows {
            self.read_all(scope, &[], false);
        }
        let output = merge.output.take();
        self.sweep(merge, scope)?;
        self.output_clause(output, scope)
    }

    fn output_clause(&mut self, clause: Option<OutputClause>, scope: ScopeId) -> Lowered {
        if let Some(OutputClause::Output { select_items, .. } | OutputClause::Returning { select_items, .. }) = clause {
            self.select_list(select_items, scope)?;
        }
        Ok(())
    }
}
