//! Queries: `WITH`, set operations, `SELECT` and its list.

use std::collections::{HashMap, HashSet};
use std::mem::{replace, take};

use sqlparser::ast::{
    ExcludeSelectItem, Expr, Ident, OrderByKind, Query, RenameSelectItem, Select, SelectFlavor, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, SetQuantifier, Values, WildcardAdditionalOptions, With,
};

use super::from::Role;
use super::{Lowered, Lowering};
use crate::plan::{ScopeId, Step};
use crate::{Dialect, Gap};

/// The keys of the names that a select list gives with `AS`.
type Aliases = HashSet<String>;

impl Lowering {
    /// Lowers a query so that `scope` has its outputs, and leaves it empty.
    pub(super) fn query(&mut self, query: &mut Query, scope: ScopeId) -> Lowered<Aliases> {
        self.ctes.push(HashMap::new());
        if let Some(with) = query.with.take() {
            self.with(with, scope)?;
        }
        let nothing = SetExpr::Values(Values { explicit_row: false, value_keyword: false, rows: Vec::new() });
        let aliases = self.branches(replace(&mut query.body, nothing), scope)?;

        // Alone in ORDER BY, an alias outranks a column in every dialect.
        if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_mut().map(|order| &mut order.kind) {
            keys.retain(
                |key| !matches!(&key.expr, Expr::Identifier(name) if aliases.contains(&self.dialect.alias_key(name))),
            );
        }
        if !query.pipe_operators.is_empty() {
            self.gap(Gap::UnsupportedSyntax);
        }
        self.sweep(&mut take(&mut query.pipe_operators), scope)?;
        self.sweep(&mut query.order_by.take(), scope)?;
        self.sweep(&mut query.limit_clause.take(), scope)?;
        self.sweep(&mut query.fetch.take(), scope)?;
        self.ctes.pop();
        Ok(aliases)
    }

    fn with(&mut self, with: With, scope: ScopeId) -> Lowered {
        let is_sqlite = self.dialect == Dialect::Sqlite;
        let parent = self.scope(self.plan.scopes[scope].parent);
        self.plan.scopes[parent].movable = is_sqlite;
        let sees_all = is_sqlite || with.recursive && matches!(self.dialect, Dialect::Postgres | Dialect::BigQuery);

        let mut pending = Vec::new();
        for cte in with.cte_tables {
            let body = self.scope(Some(parent));
            let outputs = self.renamed(body, &cte.alias.columns);
            if sees_all {
                self.declare(&cte.alias.name, outputs);
            }
            pending.push((cte, body, outputs));
        }
        for (mut cte, body, outputs) in pending {
            if with.recursive && matches!(*cte.query.body, SetExpr::SetOperation { .. }) {
                self.declare(&cte.alias.name, outputs);
            }
            self.query(&mut cte.query, body)?;
            self.declare(&cte.alias.name, outputs);
        }
        Ok(())
    }

    fn declare(&mut self, name: &Ident, outputs: ScopeId) {
        self.ctes.last_mut().expect("a query is being lowered").insert(self.dialect.alias_key(name), outputs);
    }

    /// The first branch of a set operation names its outputs, and so takes `scope`.
    fn branches(&mut self, mut body: SetExpr, scope: ScopeId) -> Lowered<Aliases> {
        let mut others = Vec::new();
        while let SetExpr::SetOperation { left, right, set_quantifier, .. } = body {
            if matches!(
                set_quantifier,
                SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName
            ) {
                self.output(scope, None);
            }
            others.push(right);
            body = *left;
        }
        let aliases = self.branch(&mut body, scope)?;
        for other in others.into_iter().rev() {
            let scope = self.sibling(scope);
            self.branches(*other, scope)?;
        }
        Ok(aliases)
    }

    fn branch(&mut self, body: &mut SetExpr, scope: ScopeId) -> Lowered<Aliases> {
        match body {
            SetExpr::Select(select) => return self.select(select, scope),
            SetExpr::Query(query) => return self.query(query, scope),
            SetExpr::Values(values) => self.sweep(values, scope)?,
            SetExpr::Table(table) => {
                let name: Vec<_> = table.schema_name.take().into_iter().chain(table.table_name.take()).collect();
                self.whole_table(&name, scope)?;
            }
            SetExpr::Insert(change) | SetExpr::Update(change) | SetExpr::Delete(change) | SetExpr::Merge(change) => {
                self.statement(change, scope)?;
            }
            SetExpr::SetOperation { .. } => unreachable!("set operations are split into branches"),
        }
        Ok(Aliases::new())
    }

    fn select(&mut self, select: &mut Select, scope: ScopeId) -> Lowered<Aliases> {
        self.from(take(&mut select.from), scope, Role::Read)?;
        if select.into.take().is_some() || select.exclude.is_some() || !select.lateral_views.is_empty() {
            self.gap(Gap::UnsupportedSyntax);
        }
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            self.read_all(scope, &[], true);
        }
        // These dialects' filters cannot see the aliases, which the list is about to add.
        if matches!(self.dialect, Dialect::Postgres | Dialect::MySql | Dialect::BigQuery) {
            self.sweep(&mut select.selection, scope)?;
        }
        let aliases = self.select_list(take(&mut select.projection), scope)?;
        self.sweep(select, scope)?;
        Ok(aliases)
    }

    /// Lowers the items after `SELECT` or `RETURNING`.
    pub(super) fn select_list(&mut self, items: Vec<SelectItem>, scope: ScopeId) -> Lowered<Aliases> {
        let mut aliases = Aliases::new();
        for mut item in items {
            let name = match &mut item {
                SelectItem::Wildcard(options) => {
                    self.star(&[], options, scope)?;
                    continue;
                }
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                    let of = self.parts(name).unwrap_or_default();
                    self.star(&of, options, scope)?;
                    continue;
                }
                SelectItem::ExprWithAlias { alias, .. } => {
                    aliases.insert(self.dialect.alias_key(alias));
                    Some(alias.clone())
                }
                SelectItem::UnnamedExpr(Expr::Identifier(name)) => Some(name.clone()),
                SelectItem::UnnamedExpr(Expr::CompoundIdentifier(path)) => path.last().cloned(),
                _ => None,
            };
            self.sweep(&mut item, scope)?;
            self.output(scope, name.as_ref());
        }
        Ok(aliases)
    }

    fn star(&mut self, of: &[Ident], options: &mut WildcardAdditionalOptions, scope: ScopeId) -> Lowered {
        self.sweep(&mut options.opt_replace, scope)?;
        let mut except = Vec::new();
        if let Some(list) = options.opt_except.take() {
            except.push(list.first_element);
            except.extend(list.additional_elements);
        }
        let excluded = match options.opt_exclude.take() {
            Some(ExcludeSelectItem::Single(name)) => vec![name],
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => Vec::new(),
        };
        // A qualified name excludes a column of only one source, so it is not relied on.
        except
            .extend(excluded.iter().filter(|name| name.0.len() == 1).filter_map(|name| name.0[0].as_ident().cloned()));

        // The pattern of ILIKE is a literal, so which columns it lets through is not known.
        let output = options.opt_ilike.is_none();
        let step = Step::Star { of: self.path(of), except: self.path(&except), output };
        self.step(scope, step);
        if !output {
            self.output(scope, None);
        }

        let renames = match options.opt_rename.take() {
            Some(RenameSelectItem::Single(rename)) => vec![rename],
            Some(RenameSelectItem::Multiple(renames)) => renames,
            None => Vec::new(),
        };
        for rename in renames {
            let old = self.name(&rename.ident);
            self.step(scope, Step::Unname(old));
            self.output(scope, Some(&rename.alias));
        }
        Ok(())
    }
}
