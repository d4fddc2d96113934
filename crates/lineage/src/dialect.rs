//! The dialects, and the rules for names in which they differ.

use serde::{Deserialize, Serialize};
use sqlparser::ast::Ident;
use sqlparser::dialect as grammar;

/// A database's flavour of SQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// PostgreSQL and its relatives.
    Postgres,
    /// `MySQL` and its relatives.
    MySql,
    /// SQLite.
    Sqlite,
    /// Snowflake.
    Snowflake,
    /// `BigQuery`.
    BigQuery,
    /// Any other database. Where dialects differ, it takes the reading that counts more columns.
    Generic,
}

impl Dialect {
    /// The dialect for a value of OpenTelemetry's `db.system` or `db.system.name`.
    pub fn of_system(system: &str) -> Self {
        match system.to_ascii_lowercase().as_str() {
            "postgresql" | "postgres" | "cockroachdb" | "edb" => Self::Postgres,
            "mysql" | "mariadb" | "tidb" => Self::MySql,
            "sqlite" | "sqlite3" => Self::Sqlite,
            "snowflake" => Self::Snowflake,
            "bigquery" | "gcp.bigquery" => Self::BigQuery,
            _ => Self::Generic,
        }
    }

    pub(crate) fn grammar(self) -> &'static dyn grammar::Dialect {
        match self {
            Self::Postgres => &grammar::PostgreSqlDialect {},
            Self::MySql => &grammar::MySqlDialect {},
            Self::Sqlite => &grammar::SQLiteDialect {},
            Self::Snowflake => &grammar::SnowflakeDialect {},
            Self::BigQuery => &grammar::BigQueryDialect {},
            Self::Generic => &grammar::GenericDialect {},
        }
    }

    /// The spelling under which the database looks a name up.
    pub(crate) fn stored(self, name: &Ident) -> String {
        match (self, name.quote_style) {
            (Self::Postgres, None) => name.value.to_ascii_lowercase(),
            (Self::Snowflake, None) => name.value.to_ascii_uppercase(),
            _ => name.value.clone(),
        }
    }

    /// A key that two aliases share only if the database certainly takes them for one.
    pub(crate) fn alias_key(self, name: &Ident) -> String {
        match self {
            Self::Sqlite | Self::BigQuery => name.value.to_ascii_lowercase(),
            _ => self.stored(name),
        }
    }

    /// Whether the database may tell this stored spelling from the same letters in their usual case.
    pub(crate) fn case_matters(self, stored: &str) -> bool {
        let unusual = |letter: char| match self {
            Self::Sqlite | Self::BigQuery => false,
            Self::Snowflake => letter.is_ascii_lowercase(),
            Self::Postgres | Self::MySql | Self::Generic => letter.is_ascii_uppercase(),
        };
        !stored.is_ascii() || stored.contains(unusual)
    }

    /// Whether `a.b` can be a field of the column `a`.
    pub(crate) fn has_dotted_fields(self) -> bool {
        matches!(self, Self::BigQuery | Self::Generic)
    }
}
