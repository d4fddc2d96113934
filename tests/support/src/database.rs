//! A database of one's own, on either engine.

use glassbox_state::{Location, Store};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection, SqliteConnection};
use tempfile::TempDir;

/// Makes two tests of each `async fn name(engine: Engine)` in the calling module: one on each engine.
#[macro_export]
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {
        mod postgres {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $name() {
                super::$name($crate::Engine::Postgres).await;
            })+
        }

        mod sqlite {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $name() {
                super::$name($crate::Engine::Sqlite).await;
            })+
        }
    };
}

/// A kind of database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    /// The server in `GLASSBOX_TEST_POSTGRES_DSN`.
    Postgres,
    /// A file.
    Sqlite,
}

/// An empty database, which goes when this does.
pub struct Database {
    location: Location,
    /// Its name is the PostgreSQL schema's too.
    directory: TempDir,
}

impl Database {
    /// Makes one.
    pub async fn new(engine: Engine) -> Self {
        let directory = tempfile::Builder::new().prefix("test_").tempdir().expect("a temporary directory");
        let mut database = Self { location: Location::Sqlite(directory.path().join("state.sqlite3")), directory };
        if engine == Engine::Postgres {
            let schema = database.schema();
            on_postgres(&server(), format!("CREATE SCHEMA {schema}")).await.expect("PostgreSQL is running");
            database.location = Location::Postgres(format!("{}?options=-c%20search_path%3D{schema}", server()));
        }
        database
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Opens it, as a process that starts would.
    pub async fn open(&self) -> Store {
        Store::open(&self.location).await.expect("the database opens")
    }

    /// Runs SQL behind the store's back.
    pub async fn execute(&self, statements: &str) -> sqlx::Result<()> {
        match &self.location {
            Location::Postgres(dsn) => on_postgres(dsn, statements.to_owned()).await,
            Location::Sqlite(path) => {
                let mut connection = SqliteConnection::connect(&path.to_string_lossy()).await?;
                sqlx::raw_sql(AssertSqlSafe(statements.to_owned())).execute(&mut connection).await.map(drop)
            }
        }
    }

    fn schema(&self) -> String {
        self.directory.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Location::Postgres(_) = self.location {
            // A transaction that a failed test left open must not hang the run.
            let statements = format!("SET lock_timeout = '2s'; DROP SCHEMA {} CASCADE", self.schema());
            let work = move || {
                tokio::runtime::Runtime::new().map(|runtime| runtime.block_on(on_postgres(&server(), statements)))
            };
            let _left_behind = std::thread::spawn(work).join();
        }
    }
}

fn server() -> String {
    std::env::var("GLASSBOX_TEST_POSTGRES_DSN").expect("GLASSBOX_TEST_POSTGRES_DSN is set; `make test-rust` does so")
}

async fn on_postgres(dsn: &str, statements: String) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut PgConnection::connect(dsn).await?).await.map(drop)
}
