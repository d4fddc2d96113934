//! Whole tables, as the database itself describes them, so that a new one cannot be left out of a copy.

use std::collections::BTreeMap;

use futures::stream::BoxStream;
use futures::{StreamExt as _, TryStreamExt as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::AssertSqlSafe;

use super::session::Connection;
use super::value::{Column, Row};
use super::{Session, sql};
use crate::Error;

/// Each table, by name.
pub(crate) type Tables = BTreeMap<String, Columns>;

/// Each column, by name. A row's cells are in this order.
pub(crate) type Columns = BTreeMap<String, Cell>;

/// What a column holds. In JSON, bytes are hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cell {
    Integer,
    Text,
    Bytes,
}

impl Session {
    pub async fn tables(&mut self) -> Result<Tables, Error> {
        let statement = if self.is_postgres() {
            // Not `information_schema`, which would hide the tables that this role cannot read.
            "SELECT relname::text, attname::text, format_type(atttypid, NULL)
             FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
             WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'installation'::regclass)
                 AND relkind IN ('r', 'p') AND NOT relispartition AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"
        } else {
            "SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*'"
        };
        let (rows, mut tables) = (sql(statement).all::<(String, String, String)>(self).await?, Tables::new());
        for (table, column, kind) in rows.into_iter().filter(|(table, ..)| table != "_sqlx_migrations") {
            let cell = match &*kind {
                "bigint" | "INTEGER" => Cell::Integer,
                "text" | "TEXT" => Cell::Text,
                "bytea" | "BLOB" => Cell::Bytes,
                _ => return Err(Error::Foreign(format!("{table}.{column}"))),
            };
            tables.entry(table).or_default().insert(column, cell);
        }
        Ok(tables)
    }

    /// Every row of a table, as it comes from the database.
    pub fn scan<'a>(&'a mut self, table: &str, columns: &'a Columns) -> BoxStream<'a, Result<Vec<Value>, Error>> {
        let text = AssertSqlSafe(format!("SELECT {} FROM {}", listed(columns), quoted(table)));
        let rows = match self.connection() {
            Connection::Postgres(connection) => sqlx::query(text).fetch(connection).map_ok(Row::Postgres).boxed(),
            Connection::Sqlite(connection) => sqlx::query(text).fetch(connection).map_ok(Row::Sqlite).boxed(),
        };
        let cells = |row: &Row| columns.values().enumerate().map(|(index, cell)| cell.read(row, index)).collect();
        rows.map(move |row| cells(&row?)).boxed()
    }

    pub async fn has_rows(&mut self, table: &str) -> Result<bool, Error> {
        let statement = sql(format!("SELECT CAST(1 AS bigint) FROM {} LIMIT 1", quoted(table)));
        Ok(statement.first::<(i64,)>(self).await?.is_some())
    }

    /// Keeps other writers from a table and stops its triggers. Returns the statements that start them
    /// again, and that number new rows after those loaded meanwhile.
    pub async fn seize(&mut self, table: &str) -> Result<Vec<String>, Error> {
        let (name, mut undo) = (quoted(table), Vec::new());
        if self.is_postgres() {
            sql(format!("ALTER TABLE {name} DISABLE TRIGGER USER")).run(self).await?;
            undo.push(format!("ALTER TABLE {name} ENABLE TRIGGER USER"));
            let counters = sql(
                "SELECT format('SELECT setval(%L, max(%I)) FROM %s', pg_get_serial_sequence($1, attname), attname, $1)
                                FROM pg_attribute WHERE attrelid = $1::regclass AND attidentity <> ''",
            );
            undo.extend(counters.bind(&*name).all(self).await?.into_iter().map(|(statement,)| statement));
        } else {
            let triggers = sql("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1");
            for (trigger, definition) in triggers.bind(table).all::<(String, String)>(self).await? {
                sql(format!("DROP TRIGGER {}", quoted(&trigger))).run(self).await?;
                undo.push(definition);
            }
        }
        Ok(undo)
    }

    pub async fn clear(&mut self, table: &str) -> Result<(), Error> {
        sql(format!("DELETE FROM {}", quoted(table))).run(self).await
    }

    /// Inserts rows as [`Session::scan`] gave them. Returns false, inserting none, if one is of another shape.
    pub async fn load(&mut self, table: &str, columns: &Columns, rows: &[Vec<Value>]) -> Result<bool, Error> {
        if rows.iter().any(|row| row.len() != columns.len()) {
            return Ok(false);
        }
        let numbers = if self.is_postgres() { "OVERRIDING SYSTEM VALUE" } else { "" };
        let names = listed(columns);
        let mut statement =
            sql(format!("INSERT INTO {} ({names}) {numbers} SELECT {names} FROM {{batch}}", quoted(table)));
        for (index, (name, cell)) in columns.iter().enumerate() {
            let Some(column) = cell.column(rows.iter().map(|row| &row[index])) else { return Ok(false) };
            statement.batch.push((quoted(name).into(), column));
        }
        statement.run(self).await.map(|()| true)
    }

    fn is_postgres(&mut self) -> bool {
        matches!(self.connection(), Connection::Postgres(_))
    }
}

impl Cell {
    fn read(self, row: &Row, index: usize) -> Result<Value, Error> {
        Ok(match self {
            Self::Integer => row.get::<Option<i64>>(index)?.into(),
            Self::Text => row.get::<Option<String>>(index)?.into(),
            Self::Bytes => row.get::<Option<Vec<u8>>>(index)?.map(const_hex::encode).into(),
        })
    }

    fn column<'a>(self, values: impl Iterator<Item = &'a Value>) -> Option<Column> {
        fn all<'a, T>(
            values: impl Iterator<Item = &'a Value>,
            read: fn(&Value) -> Option<T>,
        ) -> Option<Vec<Option<T>>> {
            values.map(|value| if value.is_null() { Some(None) } else { read(value).map(Some) }).collect()
        }
        match self {
            Self::Integer => all(values, Value::as_i64).map(Column::Integer),
            Self::Text => all(values, |value| value.as_str().map(str::to_owned)).map(Column::Text),
            Self::Bytes => all(values, |value| const_hex::decode(value.as_str()?).ok()).map(Column::Bytes),
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn listed(columns: &Columns) -> String {
    columns.keys().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}
