//! Opening the database.

use std::path::{Path, PathBuf};
use std::time::Duration;

use glassbox_replay::Installation;
use sqlx::migrate::{Migrate as _, MigrateError};
use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use crate::sql::{Engine, Pool, sql};

/// How long to wait for a connection, or for another process's write, before calling it an outage.
const PATIENCE: Duration = Duration::from_secs(10);

const JUST_NOW: Duration = Duration::from_millis(50);

/// Plans are kept, and one made while a table was small would go on scanning it as it grew. A bitmap scan
/// never marks an index entry dead, and so would visit every sealed obligation until the next vacuum.
const PLANNER: &str = "SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off";

/// Where the database is.
#[derive(Clone)]
pub enum Location {
    /// A PostgreSQL server, by its connection string.
    Postgres(String),
    /// An SQLite file, for processes on one host.
    Sqlite(PathBuf),
}

/// The state authority. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) pool: Pool,
    installation: Installation,
}

/// Why the database gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be reached, or refused a statement.
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
    /// A later release has migrated it.
    #[error("the database has schema version {0}, which is newer than this release; upgrade GlassBox")]
    NewerSchema(i64),
    /// Its schema could not be brought up to date.
    #[error("the database could not be migrated, which `glassbox migrate` does as its owner: {0}")]
    Migration(MigrateError),
    /// A role cannot be limited.
    #[error("the role {0} can act as the tables' owner, so no grant would limit it")]
    RoleOwnsTables(String),
    /// It is not known who may use a table.
    #[error("no grant is stated for the table {0}; GlassBox needs a schema of its own")]
    NoStatedGrant(String),
    /// A row does not hold what was written.
    #[error("the database holds an unreadable {0}")]
    Unreadable(&'static str),
    /// Its schema holds something that GlassBox did not make.
    #[error("the column {0} is not GlassBox's; give GlassBox a schema of its own")]
    Foreign(String),
    /// Another worker has taken over the work.
    #[error("the lease has passed to another worker")]
    LeaseLost,
    /// Another operator has been elected.
    #[error("another operator leads now")]
    Deposed,
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::NewerSchema(version),
            other => Self::Migration(other),
        }
    }
}

impl Store {
    /// Opens the database and brings its schema up to date.
    pub async fn open(location: &Location) -> Result<Self, Error> {
        let engine = match location {
            Location::Postgres(dsn) => postgres(dsn).await?,
            Location::Sqlite(path) => sqlite(path).await?,
        };
        let pool = Pool { engine, epoch: None };
        let installation = sql("SELECT id FROM installation").first(&mut pool.reader().await?).await?;
        let (installation,) = installation.ok_or(Error::Unreadable("installation id"))?;
        Ok(Self { pool, installation })
    }

    /// The id that this database was given when it was made.
    pub fn installation(&self) -> &Installation {
        &self.installation
    }

    /// The server's settings under which a commit is refused, or can be lost.
    pub async fn unsafe_settings(&self) -> Result<Vec<String>, Error> {
        self.pool.unsafe_settings().await
    }

    /// Succeeds if the database answers.
    pub async fn ping(&self) -> Result<(), Error> {
        sql("SELECT 1").run(&mut self.pool.reader().await?).await
    }
}

async fn postgres(dsn: &str) -> Result<Engine, Error> {
    let options = dsn.parse()?;
    // The pool reports only that it timed out, where one connection gives the cause.
    let mut connection = <sqlx::PgConnection as sqlx::Connection>::connect_with(&options).await?;
    let migrator = sqlx::migrate!("../../migrations/postgres");
    // Migrating needs the right to make tables even when there is nothing to do, and a server's role lacks it.
    let applied = connection.list_applied_migrations("_sqlx_migrations").await.unwrap_or_default();
    if let Some(newer) = applied.iter().find(|it| !migrator.version_exists(it.version)) {
        return Err(Error::NewerSchema(newer.version));
    }
    if !applied.iter().map(|it| &it.checksum).eq(migrator.iter().map(|it| &it.checksum)) {
        migrator.run_direct(None, &mut connection, false).await?;
    }
    sqlx::Connection::close(connection).await?;
    let pool = PgPoolOptions::new().acquire_timeout(PATIENCE).after_connect(|connection, _| {
        Box::pin(async { sqlx::Executor::execute(connection, PLANNER).await.map(drop) })
    });
    // A connection that has just answered need not be asked whether it is alive.
    let pool = pool.test_before_acquire(false).before_acquire(|connection, used| {
        Box::pin(async move {
            if used.idle_for > JUST_NOW {
                sqlx::Connection::ping(connection).await?;
            }
            Ok(true)
        })
    });
    Ok(Engine::Postgres(pool.connect_lazy_with(options)))
}

async fn sqlite(path: &Path) -> Result<Engine, Error> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(PATIENCE);
    let pool = || SqlitePoolOptions::new().acquire_timeout(PATIENCE);
    // With one connection, this process's writers queue in order and do not poll the file's lock.
    // Ids are random, so a batch touches hundreds of index pages: more than the default cache and log hold.
    let roomy = options.clone().pragma("cache_size", "-16384").pragma("wal_autocheckpoint", "10000");
    let writer = pool().max_connections(1).connect_with(roomy).await?;
    sqlx::migrate!("../../migrations/sqlite").run(&writer).await?;
    Ok(Engine::Sqlite { writer, readers: pool().max_connections(4).connect_lazy_with(options.read_only(true)) })
}
