//! The audit trail: what was done about each campaign and approval, in order.

use std::fmt::Display;

use jiff::Timestamp;

use crate::sql::{Session, sql};
use crate::{Error, Store};

/// One step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditRecord {
    /// What happened.
    pub event: String,
    /// Counts, codes and key ids.
    pub detail: String,
    /// When, by the database's clock.
    pub recorded_at: Timestamp,
}

impl Store {
    /// Records a step that changed nothing else in the database.
    pub async fn audit(&self, subject: impl Display, event: &str, detail: &str) -> Result<(), Error> {
        let mut session = self.pool.transaction().await?;
        record(&mut session, subject.to_string(), event, detail.to_owned()).await?;
        session.commit().await
    }

    /// The steps for one campaign, plan or approval, by its id.
    pub async fn audit_trail(&self, subject: impl Display) -> Result<Vec<AuditRecord>, Error> {
        let statement = sql("SELECT event, detail, recorded_at FROM audit WHERE subject = $1 ORDER BY seq");
        let rows = statement.bind(subject.to_string()).all(&mut self.pool.reader().await?).await?;
        Ok(rows.into_iter().map(|(event, detail, recorded_at)| AuditRecord { event, detail, recorded_at }).collect())
    }
}

pub(crate) async fn record(session: &mut Session, subject: String, event: &str, detail: String) -> Result<(), Error> {
    record_all(session, event, vec![(subject, detail)]).await
}

/// A step that only repeats its subject's last one is a retry, and is left out.
pub(crate) async fn record_all(session: &mut Session, event: &str, steps: Vec<(String, String)>) -> Result<(), Error> {
    let (subjects, details): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
    sql("INSERT INTO audit (subject, event, detail, recorded_at)
         SELECT id, $1, note, {now} FROM {batch}
         WHERE $1 || note <> coalesce((SELECT event || detail FROM audit WHERE subject = id ORDER BY seq DESC LIMIT 1), '')")
    .bind(event)
    .column("id", subjects)
    .column("note", details.into_iter().map(|detail| detail.replace('\0', "")))
    .run(session)
    .await
}
