//! Checking the whole store against itself, a page at a time, while it is in use.
//!
//! Each receipt is verified, and compared with the indexes by which a change would find it. Each record
//! that is named by its content is hashed again. A fact that others refer to must still be there.

use std::collections::{BTreeMap, HashMap, HashSet};

use glassbox_dbom::{Digest, Receipt, ReceiptId, TrustMode, TrustPolicy, Verification, verify};
use glassbox_materiality::{Change, Reliance};
use glassbox_replay::{Approval, Bundle, Plan, Release, Supersession};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::receipts::asset_key;
use crate::sql::{Packed, sql};
use crate::{Duty, Entry, Error, Store};

const PAGE: usize = 200;

/// A table, its column, and the table and column that must hold each value.
const REFERENCES: [[&str; 4]; 14] = [
    ["runs", "receipt", "receipts", "id"],
    ["receipts", "run", "runs", "seq"],
    ["dependencies", "run", "runs", "seq"],
    ["targets", "campaign", "campaigns", "seq"],
    ["findings", "campaign", "campaigns", "seq"],
    ["findings", "run", "runs", "seq"],
    ["standings", "run", "findings", "run"],
    ["released", "release", "releases", "id"],
    ["quarantines", "campaign", "campaigns", "seq"],
    ["approvals", "campaign", "campaigns", "id"],
    ["replays", "approval", "approvals", "id"],
    ["supersessions", "approval", "approvals", "id"],
    ["supersessions", "source", "receipts", "id"],
    ["supersessions", "successor", "receipts", "id"],
];

/// Something that is wrong with the store.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Flaw {
    #[error("the database's file is damaged: {0}")]
    Damaged(String),
    #[error("{0}: row {1} does not hold what its id names")]
    Altered(&'static str, Digest),
    #[error("{0} is intact, and not trusted: {1}")]
    Untrusted(ReceiptId, String),
    #[error("{0} is not indexed by all that it read, so a change could miss it")]
    Unindexed(ReceiptId),
    #[error("{0} was never owed to the catalog")]
    Unowed(ReceiptId),
    #[error("{table}: {rows} rows refer to rows of {parent} that are gone")]
    Orphaned { table: &'static str, parent: &'static str, rows: u64 },
}

struct Inspection<'a, F> {
    store: &'a Store,
    found: F,
    counts: BTreeMap<&'static str, usize>,
}

impl Store {
    /// Tells `found` of each flaw, and returns how many records of each kind were checked.
    pub async fn verify(
        &self,
        signers: &TrustPolicy,
        found: impl FnMut(Flaw),
    ) -> Result<BTreeMap<&'static str, usize>, Error> {
        let mut inspection = Inspection { store: self, found, counts: BTreeMap::new() };
        self.pool.corruption().await?.into_iter().map(Flaw::Damaged).for_each(&mut inspection.found);
        inspection.receipts(signers).await?;
        inspection.records("campaigns", "change", |it: Change| it.campaign().0).await?;
        inspection.records("releases", "body", |it: Release| it.terms.id()).await?;
        inspection.records("plans", "body", |it: Plan| it.id().0).await?;
        inspection.records("bundles", "body", |it: Bundle| it.id().0).await?;
        inspection.records("approvals", "body", |it: Approval| it.statement.id().0).await?;
        inspection.records("supersessions", "body", |it: Supersession| it.id().0).await?;
        inspection.references().await?;
        Ok(inspection.counts)
    }
}

impl<F: FnMut(Flaw)> Inspection<'_, F> {
    /// The ids that follow the last of `previous`.
    async fn page(&mut self, table: &'static str, previous: &[Digest]) -> Result<Vec<Digest>, Error> {
        let after = previous.last().map(|id| id.0.to_vec()).unwrap_or_default();
        let statement =
            sql(format!("SELECT id FROM {table} WHERE id > $1 ORDER BY id LIMIT $2")).bind(after).bind(PAGE);
        let ids = statement.all(&mut self.store.pool.reader().await?).await?;
        *self.counts.entry(table).or_default() += ids.len();
        Ok(ids.into_iter().map(|(id,)| id).collect())
    }

    async fn records<T: DeserializeOwned>(
        &mut self,
        table: &'static str,
        column: &str,
        id_of: fn(T) -> Digest,
    ) -> Result<(), Error> {
        let mut ids = self.page(table, &[]).await?;
        while !ids.is_empty() {
            let statement = sql(format!("SELECT id, {column} FROM {table} WHERE id IN (SELECT wanted FROM {{batch}})"));
            let statement = statement.column("wanted", ids.iter().copied());
            for (id, body) in statement.all::<(Digest, Vec<u8>)>(&mut self.store.pool.reader().await?).await? {
                if serde_json::from_slice(&body).ok().map(id_of) != Some(id) {
                    (self.found)(Flaw::Altered(table, id));
                }
            }
            ids = self.page(table, &ids).await?;
        }
        Ok(())
    }

    async fn receipts(&mut self, signers: &TrustPolicy) -> Result<(), Error> {
        let mut page = self.page("receipts", &[]).await?;
        while !page.is_empty() {
            let ids: Vec<_> = page.iter().copied().map(ReceiptId).collect();
            let (bodies, mut entries) = (self.store.receipt_bytes(&ids).await?, Vec::new());
            for &id in &ids {
                let Some((receipt, verification)) = bodies.get(&id).and_then(|body| intact(id, body)) else {
                    (self.found)(Flaw::Altered("receipts", id.0));
                    continue;
                };
                let trust = signers.judge(&verification, TrustMode::Historical, Timestamp::now());
                if !trust.is_trusted() {
                    (self.found)(Flaw::Untrusted(id, trust.failures()));
                }
                entries.push(Entry::whole(receipt));
            }
            self.indexes(&entries).await?;
            page = self.page("receipts", &page).await?;
        }
        Ok(())
    }

    /// Only a run's current receipt is indexed.
    async fn indexes(&mut self, entries: &[Entry]) -> Result<(), Error> {
        let session = &mut self.store.pool.reader().await?;
        let reads = entries
            .iter()
            .flat_map(|it| it.index.iter().map(|(asset, read)| ((it.receipt.id(), asset_key(asset)), read)));
        let reads: HashMap<_, _> = reads.collect();
        let stored = sql("SELECT batch.own, batch.key, (SELECT reliance FROM dependencies WHERE asset = batch.key AND run = seq)
                          FROM {batch} CROSS JOIN receipts JOIN runs ON seq = run WHERE id = batch.own AND receipt = id")
        .column("own", reads.keys().map(|(id, _)| *id))
        .column("key", reads.keys().map(|(_, key)| key.clone()))
        .all::<(ReceiptId, Vec<u8>, Option<Packed<Reliance>>)>(session)
        .await?;
        let differs = |(id, key, stored): (_, _, Option<Packed<Reliance>>)| {
            stored.is_none_or(|Packed(stored)| stored != *reads[&(id, key)]).then_some(id)
        };
        let unindexed: HashSet<_> = stored.into_iter().filter_map(differs).collect();
        unindexed.into_iter().map(Flaw::Unindexed).for_each(&mut self.found);

        let unowed = sql(
            "SELECT id FROM {batch} WHERE (SELECT wanted FROM obligations WHERE duty = $1 AND subject = id) IS NULL",
        );
        let unowed = unowed.bind(Duty::Receipt).column("id", entries.iter().map(|entry| entry.receipt.id()));
        unowed.all(session).await?.into_iter().map(|(id,)| Flaw::Unowed(id)).for_each(&mut self.found);
        Ok(())
    }

    async fn references(&mut self) -> Result<(), Error> {
        for [table, column, parent, key] in REFERENCES {
            let statement = sql(format!(
                "SELECT count(*) FROM {table} c WHERE NOT EXISTS (SELECT 1 FROM {parent} p WHERE p.{key} = c.{column})"
            ));
            if let Some((rows @ 1..,)) = statement.first::<(u64,)>(&mut self.store.pool.reader().await?).await? {
                (self.found)(Flaw::Orphaned { table, parent, rows });
            }
        }
        Ok(())
    }
}

fn intact(id: ReceiptId, body: &[u8]) -> Option<(Receipt, Verification)> {
    let verification = Some(verify(body)).filter(|it| it.is_valid() && it.receipt_id == Some(id))?;
    Some((serde_json::from_slice(body).ok()?, verification))
}
