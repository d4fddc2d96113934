//! What has happened to one decision, and when.

use std::collections::HashMap;

use glassbox_dbom::{Digest, ReceiptId, Urn};
use glassbox_materiality::{CampaignId, Change, Target};
use glassbox_replay::{Release, Supersession};
use jiff::Timestamp;

use crate::receipts::asset_key;
use crate::sql::{Json, sql};
use crate::{Decision, Duty, Error, Store, targets};

/// The facts about a run that its status leaves out.
#[derive(Debug, Clone)]
pub struct History {
    /// When each campaign first held it.
    pub held_at: HashMap<CampaignId, Timestamp>,
    /// The releases that covered it, and when each was applied.
    pub releases: Vec<(Timestamp, Release)>,
    /// What gave it a successor.
    pub supersession: Option<Supersession>,
}

/// Where an obligation stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Work {
    /// Whether it is still owed.
    pub open: bool,
    /// How many times it has been taken up since it was last sealed.
    pub attempts: u64,
    /// When it was last done and read back.
    pub sealed_at: Option<Timestamp>,
    /// Why it last failed, while it is being retried.
    pub last_error: Option<String>,
}

impl Store {
    /// The history of a decision's run.
    pub async fn history(&self, decision: &Decision) -> Result<History, Error> {
        let session = &mut self.pool.reader().await?;
        let held = sql("SELECT (SELECT id FROM campaigns WHERE seq = campaign), min(recorded_at) FROM verdicts
                        WHERE run = $1 GROUP BY campaign");
        let held_at = held.bind(decision.run).all(session).await?.into_iter().collect();
        let releases = sql(
            "SELECT applied_at, body FROM releases WHERE id IN (
                                SELECT release FROM released WHERE run = $1 AND campaign IN (SELECT seq FROM {batch}))",
        )
        .bind(decision.run)
        .column("seq", decision.findings.iter().map(|finding| finding.campaign_seq))
        .all(session)
        .await?;
        let link = sql("SELECT body FROM supersessions WHERE run = $1").bind(decision.run).first(session).await?;
        Ok(History {
            held_at,
            releases: releases.into_iter().map(|(at, Json(release))| (at, release)).collect(),
            supersession: link.map(|(Json(link),)| link),
        })
    }

    /// The receipt that a decision's run took the place of, if any.
    pub async fn predecessor(&self, decision: &Decision) -> Result<Option<ReceiptId>, Error> {
        let row = sql("SELECT source FROM receipts r JOIN supersessions ON successor = r.id WHERE r.run = $1")
            .bind(decision.run)
            .first(&mut self.pool.reader().await?)
            .await?;
        Ok(row.map(|(source,)| source))
    }

    /// The latest `limit` changes that reach `asset` and were not over by `since`, whether or not they hit anything.
    pub async fn changes_to(
        &self,
        asset: &Urn,
        since: Timestamp,
        limit: usize,
    ) -> Result<Vec<(CampaignId, Change, Target)>, Error> {
        let rows = sql("SELECT id, change, body, span FROM targets t JOIN campaigns ON seq = campaign
                        WHERE t.asset = $1 AND horizon >= $2 ORDER BY horizon DESC LIMIT $3")
        .bind(asset_key(asset))
        .bind(since)
        .bind(limit)
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(id, Json(change), body, moved)| (id, change, targets::current(body, moved)))
            .collect())
    }

    /// The obligation of one duty to one subject, if it was ever owed.
    pub async fn work(&self, duty: Duty, subject: Digest) -> Result<Option<Work>, Error> {
        let session = &mut self.pool.reader().await?;
        // First, since a tag that is owed moves from this table to the other.
        let noted = sql("SELECT run FROM retags WHERE run = (SELECT run FROM receipts WHERE id = $1) LIMIT 1");
        let noted = duty == Duty::Tag && noted.bind(subject).first::<(i64,)>(session).await?.is_some();
        let row = sql("SELECT wanted - done, attempts, sealed_at, last_error FROM obligations
                       WHERE duty = $1 AND subject = $2")
        .bind(duty)
        .bind(subject)
        .first::<(i64, _, _, _)>(session)
        .await?;
        let work =
            |(owed, attempts, sealed_at, last_error)| Work { open: noted || owed > 0, attempts, sealed_at, last_error };
        Ok(row.or(noted.then(Default::default)).map(work))
    }
}
