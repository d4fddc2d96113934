//! The whole store as a sequence of records, from either engine to either.
//!
//! A [`Manifest`] comes first, and then [`Rows`]. Columns are copied as they are, so nothing is
//! assessed again, and every hold, release and spent approval arrives as it left.

use futures::TryStreamExt as _;
use glassbox_replay::Installation;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sql::{Session, Tables, sql};
use crate::{Error, Store, restores};

/// How much goes in one record, and so in one statement. A larger row goes alone.
const BATCH_BYTES: usize = 1 << 20;

/// What a copy is of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The installation.
    pub installation: Installation,
    schema_version: i64,
    tables: Tables,
}

/// Some rows of one table.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rows {
    table: String,
    rows: Vec<Vec<Value>>,
}

/// Why a copy cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ImportError {
    #[error(transparent)]
    State(#[from] Error),
    #[error("the export has schema version {0}, which is newer than this release; upgrade GlassBox")]
    NewerSchema(i64),
    #[error("the export's tables are not this database's; import it with the release that made it, and then upgrade")]
    OtherSchema,
    #[error("the database is not empty: {0} has rows. Import into a new one")]
    NotEmpty(String),
    #[error("the export holds rows that do not fit its tables")]
    Malformed,
}

/// The store at one instant. Others go on writing meanwhile.
pub struct Export {
    session: Session,
    manifest: Manifest,
}

/// A load into an empty store, of which nothing is kept unless it is committed.
pub struct Import {
    session: Session,
    tables: Tables,
    undo: Vec<String>,
}

impl Store {
    /// Begins a copy.
    pub async fn export(&self) -> Result<Export, Error> {
        let mut session = self.pool.snapshot().await?;
        Ok(Export { manifest: self.manifest(&mut session).await?, session })
    }

    /// Begins to load the copy that `theirs` describes. Open the store again afterwards: it is that installation.
    pub async fn import(&self, theirs: &Manifest) -> Result<Import, ImportError> {
        let mut session = self.pool.patient_transaction().await?;
        let Manifest { schema_version, tables, .. } = self.manifest(&mut session).await?;
        if theirs.schema_version > schema_version {
            return Err(ImportError::NewerSchema(theirs.schema_version));
        }
        if theirs.schema_version != schema_version || theirs.tables != tables {
            return Err(ImportError::OtherSchema);
        }
        let mut undo = Vec::new();
        for table in tables.keys() {
            undo.extend(session.seize(table).await?);
            if is_seeded(table) {
                session.clear(table).await?;
            } else if session.has_rows(table).await? {
                return Err(ImportError::NotEmpty(table.clone()));
            }
        }
        Ok(Import { session, tables, undo })
    }

    async fn manifest(&self, session: &mut Session) -> Result<Manifest, Error> {
        let version = sql("SELECT max(version) FROM _sqlx_migrations").first(session).await?;
        let (schema_version,) = version.ok_or(Error::Unreadable("schema version"))?;
        Ok(Manifest { installation: self.installation().clone(), schema_version, tables: session.tables().await? })
    }
}

/// Whether a table has rows even in a new database.
fn is_seeded(table: &str) -> bool {
    let seeding = format!("\nINSERT INTO {table} ");
    sqlx::migrate!("../../migrations/sqlite").iter().any(|migration| migration.sql.as_str().contains(&seeding))
}

impl Export {
    /// What it is of.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Gives every row to `sink`, and returns how many there were.
    pub async fn write<E: From<Error>>(mut self, mut sink: impl FnMut(&Rows) -> Result<(), E>) -> Result<u64, E> {
        let mut count = 0;
        for (table, columns) in &self.manifest.tables {
            let (mut batch, mut bytes) = (Rows { table: table.clone(), rows: Vec::new() }, 0);
            let mut rows = self.session.scan(table, columns);
            while let Some(row) = rows.try_next().await? {
                bytes += row.iter().map(|cell| size_of::<Value>() + cell.as_str().map_or(0, str::len)).sum::<usize>();
                batch.rows.push(row);
                count += 1;
                if bytes >= BATCH_BYTES {
                    sink(&batch)?;
                    batch.rows.clear();
                    bytes = 0;
                }
            }
            if !batch.rows.is_empty() {
                sink(&batch)?;
            }
        }
        Ok(count)
    }
}

impl Import {
    /// Loads rows, and returns how many.
    pub async fn add(&mut self, Rows { table, rows }: &Rows) -> Result<usize, ImportError> {
        let columns = self.tables.get(table).ok_or(ImportError::Malformed)?;
        self.session.load(table, columns, rows).await?.then_some(rows.len()).ok_or(ImportError::Malformed)
    }

    /// Keeps what was loaded. It counts as a restore, since the source may have gone on.
    pub async fn commit(mut self) -> Result<(), Error> {
        for statement in self.undo {
            sql(statement).run(&mut self.session).await?;
        }
        restores::record(&mut self.session, "imported").await?;
        self.session.commit().await
    }
}
