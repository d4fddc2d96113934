//! Function calls. A built-in function reads only its arguments; any other could read any table.

use std::collections::HashSet;
use std::sync::LazyLock;

use sqlparser::ast::{Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgOperator, FunctionArguments, Ident};

use super::Lowering;
use super::expression::take_expression;
use crate::plan::ScopeId;
use crate::{Dialect, Gap};

static BUILT_IN: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("built_in.txt").lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
});

/// What date functions take as a bare word, as in `DATE_TRUNC(created, MONTH)`.
const DATE_PARTS: [&str; 16] = [
    "year",
    "isoyear",
    "quarter",
    "month",
    "week",
    "isoweek",
    "day",
    "dayofweek",
    "dayofyear",
    "hour",
    "minute",
    "second",
    "millisecond",
    "microsecond",
    "nanosecond",
    "epoch",
];

impl Lowering {
    pub(super) fn call(&mut self, function: &mut Function, scope: ScopeId) {
        let path = self.parts(&function.name).unwrap_or_default();
        if let (FunctionArguments::None, [word]) = (&function.args, path.as_slice()) {
            self.keyword(word, scope);
            return;
        }
        let name = self.unqualified(&path);
        if !BUILT_IN.contains(name.as_str()) {
            self.gap(Gap::OpaqueCall);
        }
        let FunctionArguments::List(list) = &mut function.args else { return };
        let takes_date_parts = !matches!(self.dialect, Dialect::Postgres | Dialect::Sqlite)
            && (name.starts_with("date") || name.starts_with("time") || name == "last_day");

        for argument in &mut list.args {
            if let FunctionArg::ExprNamed { name: label @ Expr::Identifier(_), operator, .. } = argument
                && matches!(operator, FunctionArgOperator::RightArrow | FunctionArgOperator::Assignment)
            {
                take_expression(label);
            }
            let (FunctionArg::Named { arg, .. } | FunctionArg::ExprNamed { arg, .. } | FunctionArg::Unnamed(arg)) =
                argument;
            match arg {
                FunctionArgExpr::Wildcard if name == "count" => {}
                FunctionArgExpr::Wildcard | FunctionArgExpr::WildcardWithOptions(_) => self.read_all(scope, &[], false),
                FunctionArgExpr::QualifiedWildcard(source) => self.whole_row(source, scope),
                FunctionArgExpr::Expr(value) => {
                    if let Expr::Identifier(word) = value
                        && takes_date_parts
                        && DATE_PARTS.iter().any(|part| word.value.eq_ignore_ascii_case(part))
                    {
                        self.keyword(word, scope);
                        take_expression(value);
                    }
                }
            }
        }
    }

    /// A function's name in lower case, or nothing if it lies in a user's schema.
    fn unqualified(&self, path: &[Ident]) -> String {
        let system = if self.dialect == Dialect::BigQuery { "safe" } else { "pg_catalog" };
        match path {
            [name] => name.value.to_ascii_lowercase(),
            [schema, name] if schema.value.eq_ignore_ascii_case(system) => name.value.to_ascii_lowercase(),
            _ => String::new(),
        }
    }
}
