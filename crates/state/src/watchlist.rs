//! The assets that some decision depends on, and what was last seen of each in the catalog.

use std::collections::BTreeSet;
use std::time::Duration;

use glassbox_dbom::{Digest, Urn};
use glassbox_materiality::subjects::DecisionRef;

use crate::campaigns::UNENDED;
use crate::receipts::asset_key;
use crate::sql::{Session, sql};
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

    /// Saves baselines.
    pub async fn save_baselines(&self, watched: Vec<Watched>) -> Result<(), Error> {
        if watched.is_empty() {
            return Ok(());
        }
        sql("UPDATE assets SET baseline = batch.seen FROM {batch} WHERE id = batch.subject")
            .column("subject", watched.iter().map(|watched| Watched::subject(&watched.asset)))
            .column("seen", watched.into_iter().map(|watched| watched.baseline))
            .run(&mut self.pool.writer().await?)
            .await
    }

    /// The incidents that are taken to be open on each of `assets`.
    pub async fn open_incidents(&self, assets: &[&Urn]) -> Result<Vec<(Urn, Urn)>, Error> {
        sql("SELECT DISTINCT batch.urn, source FROM {batch} CROSS JOIN targets t JOIN campaigns c ON seq = campaign
             WHERE t.asset = batch.id AND horizon = $1 AND c.asset = t.asset AND source LIKE 'urn:li:incident:%'")
        .bind(UNENDED)
        .column("urn", assets.iter().map(|&asset| asset.clone()))
        .column("id", assets.iter().map(|asset| asset_key(asset)))
        .all(&mut self.pool.reader().await?)
        .await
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
