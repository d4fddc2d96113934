//! The sweep: a visitor that finds every name, call and subquery in any part of the tree.
//!
//! It blanks each expression that it has dealt with, so no part is counted twice.

use std::mem::{replace, take};
use std::ops::ControlFlow;

use sqlparser::ast::{
    AccessExpr, DataType, Expr, Ident, InTarget, ObjectName, Query, TableFactor, Value, VisitMut, VisitorMut,
};

use super::from::Role;
use super::{Lowered, Lowering};
use crate::plan::{Mention, ScopeId};
use crate::{Dialect, Gap, MAX_NESTING, Unparsable};

/// Words that the parser takes for names, though they are values unless a column is so called.
const VALUE_WORDS: [&str; 6] = ["default", "current_role", "current_schema", "current_user", "session_user", "sysdate"];

pub(super) fn take_expression(expression: &mut Expr) -> Expr {
    replace(expression, Expr::value(Value::Null))
}

pub(super) fn take_factor(factor: &mut TableFactor) -> TableFactor {
    let nothing = TableFactor::UNNEST {
        alias: None,
        array_exprs: Vec::new(),
        with_offset: false,
        with_offset_alias: None,
        with_ordinality: false,
    };
    replace(factor, nothing)
}

impl Lowering {
    /// Lowers every expression and query under `node`, as seen from `scope`.
    pub(super) fn sweep(&mut self, node: &mut impl VisitMut, scope: ScopeId) -> Lowered {
        node.visit(&mut Sweep { lowering: self, scope }).break_value().map_or(Ok(()), Err)
    }

    /// Lowers what `expression` itself reads. The visitor goes on to whatever is left under it.
    fn expression(&mut self, expression: &mut Expr, scope: ScopeId) -> Lowered {
        match expression {
            Expr::Identifier(name) => self.column(std::slice::from_ref(name), scope),
            Expr::CompoundIdentifier(path) => self.column(path, scope),
            Expr::CompoundFieldAccess { root, access_chain } => self.field_access(root, access_chain, scope),
            Expr::BinaryOp { .. } => return self.chain(take_expression(expression), scope),
            Expr::Function(function) => self.call(function, scope),
            Expr::Wildcard(_) => self.read_all(scope, &[], false),
            Expr::QualifiedWildcard(name, _) => self.whole_row(name, scope),
            Expr::MatchAgainst { columns, .. } => {
                for column in columns {
                    let path = self.parts(column).unwrap_or_default();
                    self.column(&path, scope);
                }
            }
            Expr::In { target: InTarget::Table { args: Some(_), .. }, .. } => self.gap(Gap::OpaqueCall),
            Expr::In { target: InTarget::Table { name, .. }, .. } => {
                if let Some(name) = self.parts(name) {
                    let inner = self.scope(None);
                    self.whole_table(&name, inner)?;
                }
            }
            // The parser can mistake `column -> 'key'` for a lambda, and `_column 'alias'` for a character set.
            Expr::Lambda(lambda) => lambda.params.iter().for_each(|parameter| self.keyword(&parameter.name, scope)),
            Expr::Prefixed { prefix, .. } => self.keyword(prefix, scope),
            // It also grants every dialect literals such as `text 'x'` and `interval - 1`.
            Expr::TypedString(literal)
                if matches!(self.dialect, Dialect::Sqlite | Dialect::MySql)
                    && !matches!(literal.data_type, DataType::Array(_)) =>
            {
                self.keyword(&Ident::new(literal.data_type.to_string()), scope);
            }
            Expr::Interval(_) if self.dialect == Dialect::Sqlite => self.keyword(&Ident::new("interval"), scope),
            Expr::Value(value) => match (&value.value, self.dialect) {
                (Value::Boolean(truth), Dialect::Sqlite) => self.keyword(&Ident::new(truth.to_string()), scope),
                // A server setting, which no span shows, makes this either a string or a name.
                (Value::DoubleQuotedString(text), Dialect::MySql) => {
                    self.column(&[Ident::with_quote('"', text)], scope)
                }
                (Value::Placeholder(text), Dialect::Snowflake) if is_column_number(text) => {
                    self.read_all(scope, &[], false)
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// A chain of operators is as deep as it is long, so it is walked by a loop.
    fn chain(&mut self, mut chain: Expr, scope: ScopeId) -> Lowered {
        let mut operands = Vec::new();
        while let Expr::BinaryOp { left, right, .. } = chain {
            operands.push(right);
            chain = *left;
        }
        self.sweep(&mut chain, scope)?;
        operands.iter_mut().rev().try_for_each(|operand| self.sweep(operand, scope))
    }

    /// In `a.b[i].c`, the name that is read is `a.b`, and `c` is no column.
    fn field_access(&mut self, root: &mut Expr, accesses: &mut Vec<AccessExpr>, scope: ScopeId) {
        let mut path = match root {
            Expr::Identifier(name) => vec![name.clone()],
            Expr::CompoundIdentifier(path) => take(path),
            _ => Vec::new(),
        };
        if !path.is_empty() {
            path.extend(accesses.iter().map_while(field).cloned());
            self.column(&path, scope);
            take_expression(root);
        }
        accesses.retain(|access| field(access).is_none());
    }

    fn column(&mut self, path: &[Ident], scope: ScopeId) {
        let Some(first) = path.first() else { return };
        let bare = if first.quote_style.is_none() { first.value.as_str() } else { "" };
        if bare.starts_with('@') || VALUE_WORDS.iter().any(|word| bare.eq_ignore_ascii_case(word)) && path.len() == 1 {
            self.keyword(first, scope);
        } else {
            self.read(scope, path, Mention::Column);
        }
    }

    pub(super) fn keyword(&mut self, word: &Ident, scope: ScopeId) {
        self.read(scope, std::slice::from_ref(word), Mention::Keyword);
    }

    pub(super) fn whole_row(&mut self, name: &ObjectName, scope: ScopeId) {
        let of = self.parts(name).unwrap_or_default();
        self.read_all(scope, &of, false);
    }
}

fn field(access: &AccessExpr) -> Option<&Ident> {
    if let AccessExpr::Dot(Expr::Identifier(name)) = access { Some(name) } else { None }
}

fn is_column_number(placeholder: &str) -> bool {
    placeholder.strip_prefix('$').is_some_and(|number| number.parse::<usize>().is_ok())
}

struct Sweep<'a> {
    lowering: &'a mut Lowering,
    scope: ScopeId,
}

fn flow<T>(lowered: Lowered<T>) -> ControlFlow<Unparsable> {
    lowered.err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
}

impl Sweep<'_> {
    /// The parser does not count the depth of `a::int::int` or of a table that is pivoted again and again.
    fn descend(&mut self) -> ControlFlow<Unparsable> {
        self.lowering.depth += 1;
        if self.lowering.depth > MAX_NESTING {
            ControlFlow::Break(Unparsable::TooComplex)
        } else {
            ControlFlow::Continue(())
        }
    }
}

impl VisitorMut for Sweep<'_> {
    type Break = Unparsable;

    fn pre_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<Unparsable> {
        self.descend()?;
        flow(self.lowering.expression(expression, self.scope))
    }

    fn post_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<Unparsable> {
        self.lowering.depth -= 1;
        take_expression(expression);
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Unparsable> {
        let inner = self.lowering.scope(Some(self.scope));
        flow(self.lowering.query(query, inner))
    }

    /// A table is met here only inside syntax that is already a gap, such as `PIVOT`. It is still reported.
    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Unparsable> {
        self.descend()?;
        if matches!(factor, TableFactor::Table { .. }) {
            flow(self.lowering.factor(take_factor(factor), self.scope, Role::Read, &mut Vec::new()))?;
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, _: &mut TableFactor) -> ControlFlow<Unparsable> {
        self.lowering.depth -= 1;
        ControlFlow::Continue(())
    }
}
