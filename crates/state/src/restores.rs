//! A restored database has forgotten which approvals were spent or revoked after its backup was taken.
//!
//! So a plan runs only in the database that it was made in, and only until that is restored. Each
//! plan is stored with its *home*, which a copy cannot share. Nothing has to notice a restore for
//! this to hold, and a plan that is made again has a new id, which no old approval names.

use glassbox_replay::PlanId;

use crate::sql::{Session, sql};
use crate::{Error, Store};

/// The subject of the audit trail that lists restores.
const SUBJECT: &str = "database";

impl Store {
    /// Whether a stored plan was made in another copy of this database, or before a restore.
    pub async fn predates_restore(&self, plan: PlanId) -> Result<bool, Error> {
        let session = &mut self.pool.reader().await?;
        let statement = sql("SELECT id FROM plans WHERE id = $1 AND home <> $2").bind(plan);
        Ok(statement.bind(self.home(session).await?).first::<(PlanId,)>(session).await?.is_some())
    }

    /// Records a restore that left the database in its place, where only outside `evidence` shows it.
    pub async fn record_restore(&self, evidence: &str) -> Result<(), Error> {
        record(&mut self.pool.writer().await?, evidence).await?;
        // The catalog's tags are ahead, and the change log's reader has passed events that are now forgotten.
        self.request_repair().await?;
        self.request_sweep().await
    }

    pub(crate) async fn home(&self, session: &mut Session) -> Result<String, Error> {
        let statement = sql("SELECT count(*) FROM audit WHERE subject = $1").bind(SUBJECT);
        let (restores,) = statement.first::<(u64,)>(session).await?.unwrap_or_default();
        Ok(format!("{}/{restores}", self.pool.place(session).await?))
    }
}

/// Unlike other steps, one that repeats the last is kept: it is another restore.
pub(crate) async fn record(session: &mut Session, evidence: &str) -> Result<(), Error> {
    let statement = sql("INSERT INTO audit (subject, event, detail, recorded_at) VALUES ($1, 'RESTORED', $2, {now})");
    statement.bind(SUBJECT).bind(evidence).run(session).await
}
