//! One statement for two engines.
//!
//! Statements are written in the SQL that PostgreSQL and SQLite share, with these macros:
//!
//! | Macro | Stands for |
//! |---|---|
//! | `{now}` | The database's clock, in milliseconds |
//! | `{skip_locked}` | Passing over rows that another worker is claiming |
//! | `{share}` | Keeping the rows from changing until the transaction ends |
//! | `{batch}` | A table called `batch`, sent with the statement, so that many rows cost one round trip |

mod engine;
mod packed;
mod session;
mod tables;
mod value;

use std::borrow::Cow;
use std::io::ErrorKind;
use std::time::Duration;

use sqlx::AssertSqlSafe;
use sqlx::postgres::PgArguments;
use sqlx::sqlite::SqliteArguments;

pub(crate) use self::packed::{Packed, pack, unpack};
use self::session::Connection;
pub(crate) use self::session::{Engine, Pool, Session};
pub(crate) use self::tables::Tables;
use self::value::{Argument, Column, FromRow, Row};
pub(crate) use self::value::{Field, Json, Parameter};
use crate::Error;

/// A server that has vanished closes no connection, and the driver would wait for it for ever.
const SILENCE: Duration = Duration::from_mins(1);

async fn in_time<T>(exchange: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    tokio::time::timeout(SILENCE, exchange).await.map_err(|_| sqlx::Error::Io(ErrorKind::TimedOut.into()))?
}

/// Starts a statement. Its text is the program's own: values go through [`Sql::bind`].
pub(crate) fn sql(text: impl Into<Cow<'static, str>>) -> Sql {
    Sql { text: text.into(), arguments: Vec::new(), batch: Vec::new() }
}

pub(crate) struct Sql {
    text: Cow<'static, str>,
    arguments: Vec<Argument>,
    batch: Vec<(Cow<'static, str>, Column)>,
}

impl Sql {
    /// Gives the next of `$1`, `$2` and so on.
    pub fn bind(mut self, value: impl Parameter) -> Self {
        self.arguments.push(value.into_argument());
        self
    }

    /// Gives one column of `{batch}`. A statement with an empty batch is not sent.
    pub fn column<P: Parameter>(mut self, name: &'static str, values: impl IntoIterator<Item = P>) -> Self {
        self.batch.push((name.into(), P::into_column(values)));
        self
    }

    pub async fn run(self, session: &mut Session) -> Result<(), Error> {
        self.rows(session).await.map(drop)
    }

    pub async fn all<T: FromRow>(self, session: &mut Session) -> Result<Vec<T>, Error> {
        self.rows(session).await?.iter().map(T::from_row).collect()
    }

    pub async fn first<T: FromRow>(self, session: &mut Session) -> Result<Option<T>, Error> {
        self.rows(session).await?.first().map(T::from_row).transpose()
    }

    async fn rows(self, session: &mut Session) -> Result<Vec<Row>, Error> {
        if self.batch.iter().any(|(_, column)| column.is_empty()) {
            return Ok(Vec::new());
        }
        Ok(match session.connection() {
            Connection::Postgres(connection) => {
                let (text, arguments) = self.for_postgres().map_err(sqlx::Error::Encode)?;
                let rows = in_time(sqlx::query_with(AssertSqlSafe(text), arguments).fetch_all(connection)).await?;
                rows.into_iter().map(Row::Postgres).collect()
            }
            Connection::Sqlite(connection) => {
                let (text, arguments) = self.for_sqlite().map_err(sqlx::Error::Encode)?;
                let rows = sqlx::query_with(AssertSqlSafe(text), arguments).fetch_all(connection).await?;
                rows.into_iter().map(Row::Sqlite).collect()
            }
        })
    }

    /// The batch travels as one array a column.
    fn for_postgres(self) -> Result<(String, PgArguments), sqlx::error::BoxDynError> {
        let names: Vec<_> = self.batch.iter().map(|(name, _)| &**name).collect();
        let arrays: Vec<_> = (1..=names.len()).map(|index| format!("${}", self.arguments.len() + index)).collect();
        let text = (self.text)
            .replace("{now}", "(extract(epoch FROM statement_timestamp()) * 1000)::bigint")
            .replace("{skip_locked}", "FOR UPDATE SKIP LOCKED")
            .replace("{share}", "FOR SHARE")
            .replace("{batch}", &format!("unnest({}) AS batch ({})", arrays.join(", "), names.join(", ")));
        let mut arguments = PgArguments::default();
        self.arguments.into_iter().try_for_each(|argument| argument.add_to(&mut arguments))?;
        self.batch.into_iter().try_for_each(|(_, column)| column.add_to(&mut arguments))?;
        Ok((text, arguments))
    }

    /// The batch travels as one JSON array of rows. There is one writer, so nothing is locked.
    fn for_sqlite(self) -> Result<(String, SqliteArguments), sqlx::error::BoxDynError> {
        let select = |(index, (name, column)): (usize, &(Cow<str>, Column))| match column {
            Column::Bytes(_) => format!("unhex(value ->> {index}) AS {name}"),
            Column::Integer(_) | Column::Text(_) => format!("value ->> {index} AS {name}"),
        };
        let columns: Vec<_> = self.batch.iter().enumerate().map(select).collect();
        let batch = format!("(SELECT {} FROM json_each(${})) AS batch", columns.join(", "), self.arguments.len() + 1);
        let text = (self.text)
            .replace("{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)")
            .replace("{skip_locked}", "")
            .replace("{share}", "")
            .replace("{batch}", &batch);
        let rows = Column::rows_as_json(self.batch.into_iter().map(|(_, column)| column));
        let mut arguments = SqliteArguments::default();
        (self.arguments.into_iter().chain(rows)).try_for_each(|argument| argument.add_to(&mut arguments))?;
        Ok((text, arguments))
    }
}
