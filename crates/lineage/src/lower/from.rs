//! The `FROM` clause: tables, subqueries and the joins between them.

use std::slice;

use sqlparser::ast::{
    Expr, Ident, JoinConstraint, JoinOperator, TableAlias, TableAliasColumnDef, TableFactor, TableWithJoins,
};

use super::{Lowered, Lowering};
use crate::plan::{Mention, Relation, ScopeId, Step};
use crate::{Dialect, Gap};

/// What a statement does to the tables of a clause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Read,
    /// Reads and writes them.
    Change,
}

impl Lowering {
    pub(super) fn from(&mut self, items: Vec<TableWithJoins>, scope: ScopeId, role: Role) -> Lowered {
        let mut conditions = Vec::new();
        for item in items {
            self.joins(item, scope, role, &mut conditions)?;
        }
        // SQLite shows a condition every source, even later ones. Others show it only what it joins.
        if self.dialect != Dialect::Sqlite && self.sources[scope] > 2 && !conditions.is_empty() {
            self.plan.scopes[scope].porous = true;
        }
        self.sweep(&mut conditions, scope)
    }

    fn joins(&mut self, item: TableWithJoins, scope: ScopeId, role: Role, conditions: &mut Vec<Expr>) -> Lowered {
        self.factor(item.relation, scope, role, conditions)?;
        for join in item.joins {
            let right = self.sources[scope];
            self.factor(join.relation, scope, role, conditions)?;
            match self.constraint(join.join_operator, conditions) {
                JoinConstraint::On(condition) => conditions.push(condition),
                JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                    let columns = self.path(names.iter().filter_map(|name| name.0.last()?.as_ident()));
                    self.step(scope, Step::Using { right, columns });
                }
                JoinConstraint::Natural => self.step(scope, Step::Natural { right }),
                JoinConstraint::None => {}
            }
        }
        Ok(())
    }

    fn constraint(&mut self, operator: JoinOperator, conditions: &mut Vec<Expr>) -> JoinConstraint {
        use JoinOperator as J;
        match operator {
            J::Join(constraint)
            | J::Inner(constraint)
            | J::Left(constraint)
            | J::LeftOuter(constraint)
            | J::Right(constraint)
            | J::RightOuter(constraint)
            | J::FullOuter(constraint)
            | J::CrossJoin(constraint)
            | J::StraightJoin(constraint) => constraint,
            J::AsOf { match_condition, constraint } => {
                conditions.push(match_condition);
                constraint
            }
            J::CrossApply | J::OuterApply => JoinConstraint::None,
            // These hide one side's columns from the rest of the query.
            J::Semi(constraint)
            | J::LeftSemi(constraint)
            | J::RightSemi(constraint)
            | J::Anti(constraint)
            | J::LeftAnti(constraint)
            | J::RightAnti(constraint) => {
                self.gap(Gap::UnsupportedSyntax);
                constraint
            }
            J::ArrayJoin | J::LeftArrayJoin | J::InnerArrayJoin => {
                self.gap(Gap::UnsupportedSyntax);
                JoinConstraint::None
            }
        }
    }

    pub(super) fn factor(
        &mut self,
        factor: TableFactor,
        scope: ScopeId,
        role: Role,
        conditions: &mut Vec<Expr>,
    ) -> Lowered {
        match factor {
            TableFactor::Table { name, alias, args: None, version, json_path, .. } => {
                // A read of the past is not a read of the table as it stood at the time of the span.
                if version.is_some() || json_path.is_some() {
                    self.gap(Gap::UnsupportedSyntax);
                }
                match self.parts(&name) {
                    Some(name) => self.named(&name, alias, scope, role),
                    None => self.values(alias, None, scope),
                }
            }
            TableFactor::Derived { lateral, mut subquery, alias, .. } => {
                let inner = self.derived_scope(scope, lateral);
                self.query(&mut subquery, inner)?;
                self.outputs(inner, alias, scope)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                self.joins(*table_with_joins, scope, role, conditions)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                self.plan.scopes[scope].porous = true;
                let inner = self.scope(Some(scope));
                self.from(vec![*table_with_joins], inner, role)?;
                self.read_all(inner, &[], true);
                self.outputs(inner, alias, scope)
            }
            TableFactor::UNNEST { alias, mut array_exprs, with_offset_alias, .. } => {
                self.sweep(&mut array_exprs, scope)?;
                self.values(alias, with_offset_alias.as_ref(), scope)
            }
            TableFactor::Table { alias, args: Some(mut arguments), .. } => {
                self.gap(Gap::OpaqueCall);
                self.sweep(&mut arguments, scope)?;
                self.values(alias, None, scope)
            }
            TableFactor::Function { alias, mut args, .. } => {
                self.gap(Gap::OpaqueCall);
                self.sweep(&mut args, scope)?;
                self.values(alias, None, scope)
            }
            TableFactor::TableFunction { alias, mut expr } => {
                self.gap(Gap::OpaqueCall);
                self.sweep(&mut expr, scope)?;
                self.values(alias, None, scope)
            }
            mut other => {
                self.gap(Gap::UnsupportedSyntax);
                self.sweep(&mut other, scope)
            }
        }
    }

    /// The scope of a subquery in `FROM`. Some dialects let it see the sources before it without `LATERAL`.
    fn derived_scope(&mut self, scope: ScopeId, lateral: bool) -> ScopeId {
        let needs_keyword = matches!(self.dialect, Dialect::Postgres | Dialect::MySql | Dialect::Sqlite);
        if !lateral && (needs_keyword || self.sources[scope] == 0) {
            return self.sibling(scope);
        }
        self.plan.scopes[scope].porous |= !lateral;
        self.scope(Some(scope))
    }

    /// Adds what a name in `FROM` stands for: a CTE, an array of an earlier source, or a table.
    pub(super) fn named(&mut self, name: &[Ident], alias: Option<TableAlias>, scope: ScopeId, role: Role) -> Lowered {
        let qualifier = alias.as_ref().map_or(name, |alias| slice::from_ref(&alias.name));
        let columns = alias.as_ref().map_or(&[][..], |alias| &alias.columns);
        if let [only] = name {
            // Only MySQL lets a statement list a CTE among the tables that it changes.
            if let Some(outputs) = self.cte(only).filter(|_| role == Role::Read || self.dialect == Dialect::MySql) {
                let outputs = self.renamed(outputs, columns);
                return self.source(scope, qualifier, Relation::Outputs(outputs));
            }
            let has_dual = matches!(self.dialect, Dialect::MySql | Dialect::Snowflake | Dialect::Generic);
            if has_dual && only.quote_style.is_none() && only.value.eq_ignore_ascii_case("dual") {
                return self.values(alias, None, scope);
            }
        } else if self.dialect.has_dotted_fields() && self.is_qualifier(&name[0]) {
            self.read(scope, name, Mention::Column);
            return self.source(scope, qualifier, Relation::Values(Vec::new()));
        }

        let table = self.table(name);
        if role == Role::Change {
            self.plan.written.insert(table);
        }
        if columns.is_empty() {
            return self.source(scope, qualifier, Relation::Table(table));
        }
        // Columns are renamed by position, and the catalog's order may not be the table's.
        let inner = self.scope(None);
        self.source(inner, &[], Relation::Table(table))?;
        self.read_all(inner, &[], true);
        self.outputs(inner, alias, scope)
    }

    /// Makes `scope` the equal of `SELECT * FROM name`.
    pub(super) fn whole_table(&mut self, name: &[Ident], scope: ScopeId) -> Lowered {
        self.named(name, None, scope, Role::Read)?;
        self.read_all(scope, &[], true);
        Ok(())
    }

    /// A scope that has the outputs of `scope`, under the names in `columns` if there are any.
    pub(super) fn renamed(&mut self, scope: ScopeId, columns: &[TableAliasColumnDef]) -> ScopeId {
        if columns.is_empty() {
            return scope;
        }
        let renamed = self.scope(None);
        for column in columns {
            self.output(renamed, Some(&column.name));
        }
        // These dialects let the list stop short, and the remaining columns keep their names.
        if matches!(self.dialect, Dialect::Postgres | Dialect::Snowflake | Dialect::Generic) {
            self.output(renamed, None);
        }
        renamed
    }

    fn outputs(&mut self, inner: ScopeId, alias: Option<TableAlias>, scope: ScopeId) -> Lowered {
        let outputs = alias.as_ref().map_or(inner, |alias| self.renamed(inner, &alias.columns));
        self.source(scope, alias.map(|alias| alias.name).as_slice(), Relation::Outputs(outputs))
    }

    fn values(&mut self, alias: Option<TableAlias>, offset: Option<&Ident>, scope: ScopeId) -> Lowered {
        let columns = self.path(alias.iter().flat_map(|alias| &alias.columns).map(|column| &column.name).chain(offset));
        self.source(scope, alias.map(|alias| alias.name).as_slice(), Relation::Values(columns))
    }

    fn cte(&self, name: &Ident) -> Option<ScopeId> {
        let key = self.dialect.alias_key(name);
        self.ctes.iter().rev().find_map(|clause| clause.get(&key)).copied()
    }

    fn is_qualifier(&mut self, name: &Ident) -> bool {
        let name = self.name(name);
        self.qualifiers.contains(&name)
    }
}
