//! Releases. Each is remembered by its content and applied once, so it never covers a later finding.

use glassbox_replay::{Release, ReleaseDenial, Waiver};

use crate::sql::{Json, sql};
use crate::{Error, Store, audit, findings};

impl Store {
    /// Whether a release has been applied.
    pub async fn is_released(&self, release: &Release) -> Result<bool, Error> {
        let statement = sql("SELECT id FROM releases WHERE id = $1").bind(release.terms.id());
        Ok(statement.first::<(Vec<u8>,)>(&mut self.pool.reader().await?).await?.is_some())
    }

    /// Settles the findings that a checked release covers.
    pub async fn lift(&self, waiver: &Waiver<'_>) -> Result<Result<(), ReleaseDenial>, Error> {
        let (release, terms) = (waiver.release(), &waiver.release().terms);
        let mut session = self.pool.barrier().await?;
        let new = sql("INSERT INTO releases (id, body, applied_at) VALUES ($1, $2, {now})
                       ON CONFLICT DO NOTHING RETURNING id")
        .bind(terms.id())
        .bind(Json(release))
        .first::<(Vec<u8>,)>(&mut session)
        .await?;
        if new.is_none() {
            return Ok(Ok(()));
        }
        let runs = sql("INSERT INTO released (campaign, run, release, severity)
                        SELECT campaign, run, $1, max(severity) FROM verdicts
                        WHERE campaign = (SELECT seq FROM campaigns WHERE id = $2) AND settlement = 'OPEN' AND recorded_at <= $3
                            AND ($4 IS NULL OR $4 = (SELECT agent FROM runs WHERE seq = run))
                        GROUP BY campaign, run RETURNING run")
        .bind(terms.id())
        .bind(terms.campaign)
        .bind(terms.as_of)
        .bind(terms.agent.clone())
        .all::<(i64,)>(&mut session)
        .await?;
        if runs.len() as u64 > terms.decisions {
            return Ok(Err(ReleaseDenial::CoversMore(runs.len())));
        }
        let detail = format!("{} decisions, by {}: {}", runs.len(), waiver.approvers().join(", "), terms.reason);
        let campaigns = Vec::from_iter((!runs.is_empty()).then_some(terms.campaign.0));
        findings::request_writeback(&mut session, runs.into_iter().map(|(run,)| (run, None)).collect(), campaigns)
            .await?;
        audit::record(&mut session, terms.campaign.to_string(), "RELEASED", detail).await?;
        session.commit().await.map(Ok)
    }
}
