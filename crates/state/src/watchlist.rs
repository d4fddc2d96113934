//! The assets that some decision depends on, and what was last seen of each in the catalog.

use std::collections::BTreeSet;
use std::time::Duration;

use glassbox_dbom::{Digest, Urn};
use glassbox_materiality::Change;
use glassbox_materiality::subjects::DecisionRef;

use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::targets::UNENDED;
use crate::{Duty, Error, Store, obligations};

/// An asset that is watched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Watched {
    /// The asset.
    pub asset: Urn,
    /// What was last seen of it, in whatever form was saved. None before the first look.
    pub baseline: Option<Vec<u8>>,
}

impl Watched {
    /// The subject of an asset's survey.
    pub fn subject(asset: &Urn) -> Digest {
        Digest::of(asset.as_str())
    }
}

impl Store {
    /// Those of `subjects` that are watched.
    pub async fn watched(&self, subjects: Vec<Digest>) -> Result<Vec<Watched>, Error> {
        let statement =
            sql("SELECT urn, baseline FROM assets WHERE id IN (SELECT wanted FROM {batch})").column("wanted", subjects);
        let rows = statement.all(&mut self.pool.reader().await?).await?;
        Ok(rows.into_iter().map(|(asset, baseline)| Watched { asset, baseline }).collect())
    }

    /// Gives each asset a new baseline, unless it no longer has the one that was read. Returns the subjects
    /// of those that another writer got to first.
    pub async fn replace_baselines(&self, changes: Vec<(Watched, Vec<u8>)>) -> Result<Vec<Digest>, Error> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let subjects: Vec<_> = changes.iter().map(|(watched, _)| Watched::subject(&watched.asset)).collect();
        let (old, new): (Vec<_>, Vec<_>) = changes.into_iter().map(|(watched, new)| (watched.baseline, new)).unzip();
        let saved = sql("UPDATE assets SET baseline = batch.seen FROM {batch}
                         WHERE id = batch.subject AND baseline IS NOT DISTINCT FROM batch.known RETURNING id")
        .column("subject", subjects.iter().copied())
        .column("known", old)
        .column("seen", new)
        .all::<(Digest,)>(&mut self.pool.writer().await?)
        .await?;
        let saved = BTreeSet::from_iter(saved);
        Ok(subjects.into_iter().filter(|subject| !saved.contains(&(*subject,))).collect())
    }

    /// Starts watching assets that no decision read, but whose changes would reach one that was.
    pub async fn watch(&self, assets: BTreeSet<&Urn>) -> Result<(), Error> {
        if assets.is_empty() {
            return Ok(());
        }
        let mut session = self.pool.transaction().await?;
        watch(&mut session, assets).await?;
        session.commit().await
    }

    /// The conditions that reach any of `assets`, from whichever asset, and are taken to last still.
    pub async fn unended(&self, assets: &[&Urn]) -> Result<Vec<Change>, Error> {
        let rows = sql("SELECT change FROM campaigns WHERE seq IN (
                            SELECT campaign FROM {batch} CROSS JOIN targets WHERE asset = batch.reached AND horizon = $1)")
        .bind(UNENDED)
        .column("reached", assets.iter().map(|asset| asset_key(asset)))
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(Json(change),)| change).collect())
    }

    /// Owes a comparison of every watched asset with the catalog, because events may have been lost.
    pub async fn request_sweep(&self) -> Result<(), Error> {
        let statement = sql("UPDATE obligations SET wanted = wanted + 1 WHERE duty = $1").bind(Duty::Survey);
        statement.run(&mut self.pool.writer().await?).await
    }

    /// Owes one of each asset that has had none for `interval`.
    pub async fn request_surveys(&self, interval: Duration) -> Result<(), Error> {
        sql("UPDATE obligations SET wanted = wanted + 1 WHERE duty = $1 AND done >= wanted AND sealed_at <= {now} - $2")
            .bind(Duty::Survey)
            .bind(interval)
            .run(&mut self.pool.writer().await?)
            .await
    }
}

/// Starts watching assets. The first look at each finds the conditions that are older than its readers.
pub(crate) async fn watch(session: &mut Session, assets: BTreeSet<&Urn>) -> Result<(), Error> {
    let assets: Vec<_> = assets.into_iter().filter(|asset| DecisionRef::of(asset).is_none()).collect();
    let new =
        sql("INSERT INTO assets (id, urn) SELECT id, urn FROM {batch} WHERE true ON CONFLICT DO NOTHING RETURNING id")
            .column("id", assets.iter().map(|asset| Watched::subject(asset)))
            .column("urn", assets.iter().map(|&asset| asset.clone()))
            .all::<(Digest,)>(session)
            .await?;
    let subjects: Vec<_> = new.into_iter().map(|(id,)| id).collect();
    obligations::request_once(session, Duty::Survey, subjects, Duration::ZERO).await.map(drop)
}
