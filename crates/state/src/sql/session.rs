//! Connections and transactions.

use sqlx::pool::PoolConnection;
use sqlx::{PgConnection, PgPool, Postgres, Sqlite, SqliteConnection, SqlitePool, Transaction};

use super::{Sql, in_time, sql};
use crate::{Error, leadership};

/// Whatever the server's default, each statement must see what was committed before it. And a process
/// that is paused or cut off must not keep its locks, which every other may be waiting for.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
                     SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL tcp_user_timeout = '15s'";

/// The keys of the advisory locks. Whoever takes both takes them in this order.
const FACTS: i64 = i64::from_be_bytes(*b"glassbox");
const FINDINGS: i64 = i64::from_be_bytes(*b"findings");
/// This one is never held with another.
const RETAGS: i64 = i64::from_be_bytes(*b"retagged");

#[derive(Debug, Clone)]
pub(crate) struct Pool {
    pub engine: Engine,
    /// A leader's pool writes only while this is the latest epoch.
    pub epoch: Option<i64>,
}

#[derive(Debug, Clone)]
pub(crate) enum Engine {
    Postgres(PgPool),
    Sqlite { writer: SqlitePool, readers: SqlitePool },
}

/// Somewhere to send statements. A transaction that is dropped is rolled back.
pub(crate) enum Session {
    Postgres(PoolConnection<Postgres>),
    PostgresTransaction(Transaction<'static, Postgres>),
    Sqlite(PoolConnection<Sqlite>),
    SqliteTransaction(Transaction<'static, Sqlite>),
}

pub(super) enum Connection<'a> {
    Postgres(&'a mut PgConnection),
    Sqlite(&'a mut SqliteConnection),
}

impl Pool {
    pub async fn reader(&self) -> Result<Session, Error> {
        Ok(match &self.engine {
            Engine::Postgres(pool) => Session::Postgres(pool.acquire().await?),
            Engine::Sqlite { readers, .. } => Session::Sqlite(readers.acquire().await?),
        })
    }

    /// A session in which each statement commits alone.
    pub async fn writer(&self) -> Result<Session, Error> {
        let mut session = match &self.engine {
            Engine::Postgres(pool) => Session::Postgres(pool.acquire().await?),
            Engine::Sqlite { writer, .. } => Session::Sqlite(writer.acquire().await?),
        };
        leadership::check(&mut session, self.epoch).await?;
        Ok(session)
    }

    pub async fn transaction(&self) -> Result<Session, Error> {
        let mut session = match &self.engine {
            Engine::Postgres(pool) => Session::PostgresTransaction(in_time(pool.begin_with(BEGIN)).await?),
            Engine::Sqlite { writer, .. } => Session::SqliteTransaction(writer.begin_with("BEGIN IMMEDIATE").await?),
        };
        leadership::check(&mut session, self.epoch).await?;
        Ok(session)
    }

    /// A transaction that adds receipts or findings. Many run at once, but none beside a [`Pool::barrier`].
    pub async fn shared(&self) -> Result<Session, Error> {
        self.locked("SELECT pg_advisory_xact_lock_shared($1)").await
    }

    /// A transaction that records changes or supersessions. Every [`Pool::shared`] transaction either
    /// commits before it or sees what it wrote, so no receipt and change can miss each other.
    pub async fn barrier(&self) -> Result<Session, Error> {
        self.locked("SELECT pg_advisory_xact_lock($1)").await
    }

    async fn locked(&self, lock: &'static str) -> Result<Session, Error> {
        let mut session = self.transaction().await?;
        session.on_postgres(sql(lock).bind(FACTS)).await?;
        Ok(session)
    }
}

impl Session {
    /// Keeps every other transaction from adding or withdrawing findings until this one ends.
    pub async fn lock_findings(&mut self) -> Result<(), Error> {
        self.on_postgres(sql("SELECT pg_advisory_xact_lock($1)").bind(FINDINGS)).await
    }

    /// Keeps findings as they are until this transaction ends. Many can do so at once.
    pub async fn pin_findings(&mut self) -> Result<(), Error> {
        self.on_postgres(sql("SAVEPOINT pin")).await?;
        self.on_postgres(sql("SELECT pg_advisory_xact_lock_shared($1)").bind(FINDINGS)).await
    }

    /// Undoes all since [`Session::pin_findings`]. Two that kept their pins could never get the lock.
    pub async fn unpin_findings(&mut self) -> Result<(), Error> {
        self.on_postgres(sql("ROLLBACK TO SAVEPOINT pin")).await
    }

    /// Keeps every other transaction from taking runs that are owed a tag until this one ends.
    pub async fn lock_retags(&mut self) -> Result<(), Error> {
        self.on_postgres(sql("SELECT pg_advisory_xact_lock($1)").bind(RETAGS)).await
    }

    /// SQLite has one writer at a time, and so needs no lock.
    async fn on_postgres(&mut self, statement: Sql) -> Result<(), Error> {
        if let Self::PostgresTransaction(_) = self { statement.run(self).await } else { Ok(()) }
    }

    pub async fn commit(self) -> Result<(), Error> {
        match self {
            Self::PostgresTransaction(transaction) => in_time(transaction.commit()).await?,
            Self::SqliteTransaction(transaction) => transaction.commit().await?,
            Self::Postgres(_) | Self::Sqlite(_) => {}
        }
        Ok(())
    }

    pub(super) fn connection(&mut self) -> Connection<'_> {
        match self {
            Self::Postgres(connection) => Connection::Postgres(connection),
            Self::PostgresTransaction(transaction) => Connection::Postgres(transaction),
            Self::Sqlite(connection) => Connection::Sqlite(connection),
            Self::SqliteTransaction(transaction) => Connection::Sqlite(transaction),
        }
    }
}
