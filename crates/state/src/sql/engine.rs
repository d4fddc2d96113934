//! What each engine knows of itself.

use std::os::unix::fs::MetadataExt as _;
use std::time::UNIX_EPOCH;

use super::{Engine, Pool, Session, sql};
use crate::Error;

impl Pool {
    /// Where the data physically is. A copy is somewhere else, but a standby is where its primary was.
    pub async fn place(&self, session: &mut Session) -> Result<String, Error> {
        let Engine::Sqlite { writer, .. } = &self.engine else {
            let row = sql("SELECT concat_ws(':', system_identifier, d.oid, 'plans'::regclass::oid)
                           FROM pg_control_system(), pg_database d WHERE datname = current_database()");
            let (place,) = row.first(session).await?.ok_or(Error::Unreadable("system identifier"))?;
            return Ok(place);
        };
        let file = std::fs::metadata(writer.connect_options().get_filename()).map_err(sqlx::Error::Io)?;
        // A new file often gets the inode of the one that was just removed.
        let born = file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Ok(format!("{}:{}", file.ino(), born.unwrap_or_default().as_nanos()))
    }

    /// The server's settings under which a commit is refused, or can be lost.
    pub async fn unsafe_settings(&self) -> Result<Vec<String>, Error> {
        let Engine::Postgres(_) = &self.engine else { return Ok(Vec::new()) };
        let rows = sql("SELECT name || ' = ' || setting FROM pg_settings WHERE (name, setting) IN
                        (('transaction_read_only', 'on'), ('fsync', 'off'), ('synchronous_commit', 'off'))");
        Ok(rows.all(&mut self.reader().await?).await?.into_iter().map(|(setting,)| setting).collect())
    }

    /// Up to 100 faults in SQLite's file. PostgreSQL has `pg_amcheck` for its own.
    pub async fn corruption(&self) -> Result<Vec<String>, Error> {
        let Engine::Sqlite { .. } = &self.engine else { return Ok(Vec::new()) };
        let rows = sql("PRAGMA integrity_check").all::<(String,)>(&mut self.reader().await?).await?;
        Ok(rows.into_iter().map(|(fault,)| fault).filter(|fault| fault != "ok").collect())
    }

    /// A transaction that may wait on its input for as long as that takes. Nothing else should be running.
    pub async fn patient_transaction(&self) -> Result<Session, Error> {
        let mut session = self.transaction().await?;
        if let Engine::Postgres(_) = self.engine {
            sql("SET LOCAL idle_in_transaction_session_timeout = 0").run(&mut session).await?;
        }
        Ok(session)
    }

    /// A transaction that sees one instant, and holds up no writer.
    pub async fn snapshot(&self) -> Result<Session, Error> {
        Ok(match &self.engine {
            Engine::Postgres(pool) => {
                Session::PostgresTransaction(pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
            }
            Engine::Sqlite { readers, .. } => Session::SqliteTransaction(readers.begin().await?),
        })
    }
}
