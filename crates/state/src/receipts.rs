//! Registration: a receipt, its dependency index, its findings and its obligation to be published
//! commit together or not at all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use glassbox_compiler::{Refusal, Run};
use glassbox_dbom::{Claims, Digest, Name, Payload, Receipt, ReceiptId, Unproven, Urn};
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_materiality::{Influence, Reliance, Standing, State};
use jiff::Timestamp;

use crate::sql::{Json, Packed, Session, pack, sql, unpack};
use crate::{Duty, Error, Lease, Staged, Store, activity, arrivals, obligations, staging, watchlist};

/// A signed receipt, with all that is stored of it worked out before any lock is taken.
#[derive(Debug)]
pub struct Entry {
    /// The receipt.
    pub receipt: Receipt,
    body: Vec<u8>,
    unproven: BTreeSet<Unproven>,
    pub(crate) index: BTreeMap<Urn, Reliance>,
    /// The decisions that it used or called.
    pub(crate) uses: BTreeMap<Urn, (DecisionRef, Reliance)>,
    /// How it answers to holds on its agent.
    itself: (Urn, Reliance),
    pub(crate) revision: usize,
    /// What made the run. Only the same origin may revise it.
    origin: Vec<u8>,
    /// What to record should another origin have the run's id.
    if_taken: Option<Refusal>,
}

/// What registering an entry came to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Registered {
    /// It is the run's current receipt, and the caller holds the lease on publishing it.
    New(Lease),
    /// The run already has this receipt, or one that knows at least as much.
    Known(ReceiptId),
    /// Another agent span has the run's id.
    Ambiguous,
}

impl Entry {
    /// The receipt of a compiled run.
    pub fn new(receipt: Receipt, run: &Run) -> Self {
        let origin = [&run.staged_under.0[..], &run.span_id.0].concat();
        Self { if_taken: Some(run.ambiguous()), ..Self::revisable(receipt, origin, run.revision) }
    }

    /// A receipt that one from the same `origin`, with a higher `revision`, corrects.
    pub fn revisable(receipt: Receipt, origin: Vec<u8>, revision: usize) -> Self {
        Self { revision, origin, ..Self::whole(receipt) }
    }

    /// A receipt that no later span can correct.
    pub fn whole(receipt: Receipt) -> Self {
        let claims = Claims::of(receipt.payload());
        let index = Influence::of(receipt.payload(), &claims).assets;
        let callee = Reliance::on_callee(receipt.payload(), &claims);
        let callees: Vec<_> = claims.child_runs.iter().map(subjects::run).collect();
        let used =
            |(asset, reliance): (&Urn, &Reliance)| Some((asset.clone(), (DecisionRef::of(asset)?, reliance.clone())));
        let uses = callees.iter().map(|run| (run, &callee)).chain(&index).filter_map(used).collect();
        let Payload { run, agent, .. } = receipt.payload();
        // To the millisecond, as the scan will find it.
        let ended_at = Timestamp::from_millisecond(run.time().as_millisecond()).unwrap_or(Timestamp::MIN);
        let itself = (subjects::agent(&agent.id), Reliance::on_itself(&run.run_id, ended_at, claims.corrected_for));
        let (body, origin) = (pack(&receipt.to_json()), receipt.id().0.0.into());
        Self { receipt, body, unproven: claims.unproven, index, uses, itself, revision: 0, origin, if_taken: None }
    }

    /// What is missing from its provenance.
    pub fn unproven(&self) -> &BTreeSet<Unproven> {
        &self.unproven
    }

    /// Everything by which a campaign can reach it.
    pub(crate) fn exposure(&self) -> impl Iterator<Item = (&Urn, &Reliance)> {
        self.index.iter().chain([(&self.itself.0, &self.itself.1)])
    }

    fn is_blind(&self) -> bool {
        Standing::of(std::iter::empty(), &self.unproven, false).state == State::Unknown
    }

    fn run_id(&self) -> &Name {
        &self.receipt.payload().run.run_id
    }
}

/// The key of an asset in indexes, which a URN may be too long for.
pub(crate) fn asset_key(asset: &Urn) -> Vec<u8> {
    Digest::of(asset.as_str()).0[..16].into()
}

impl Store {
    /// Registers what `staged` compiled to. The results are in the order of `entries`.
    pub async fn register(
        &self,
        entries: &[Entry],
        refusals: &[Refusal],
        staged: &[Staged],
        term: Duration,
    ) -> Result<Vec<Registered>, Error> {
        let mut session = self.pool.shared().await?;
        let results = insert(&mut session, entries, term).await?;
        let taken = entries.iter().zip(&results).filter(|(_, result)| **result == Registered::Ambiguous);
        let refusals: Vec<_> =
            taken.filter_map(|(entry, _)| entry.if_taken.as_ref()).chain(refusals).cloned().collect();
        staging::record_refusals(&mut session, &refusals).await?;
        staging::mark_compiled(&mut session, staged).await?;
        session.commit().await?;
        Ok(results)
    }

    /// Signed receipts, byte for byte. Unknown ids are left out, and a damaged row gives no bytes.
    pub async fn receipt_bytes(&self, ids: &[ReceiptId]) -> Result<HashMap<ReceiptId, Vec<u8>>, Error> {
        let statement = sql("SELECT id, body FROM receipts WHERE id IN (SELECT wanted FROM {batch})");
        let rows = statement.column("wanted", ids.iter().copied()).all(&mut self.pool.reader().await?).await?;
        Ok(rows.into_iter().map(|(id, body): (_, Vec<u8>)| (id, unpack(&body).unwrap_or_default())).collect())
    }
}

pub(crate) async fn insert(session: &mut Session, entries: &[Entry], term: Duration) -> Result<Vec<Registered>, Error> {
    let mut by_run = BTreeMap::new();
    for entry in entries {
        by_run.entry(entry.run_id()).or_insert(entry);
    }
    let advanced = advance_runs(session, &by_run).await?;
    let fresh: Vec<(i64, &Entry)> = advanced.iter().map(|(seq, run_id)| (*seq, by_run[run_id])).collect();

    let stored = sql("INSERT INTO receipts (id, run, unproven, body, registered_at)
                       SELECT id, run, gaps, body, {now} FROM {batch} WHERE true ON CONFLICT DO NOTHING
                       RETURNING run, (SELECT run FROM receipts r WHERE r.run = receipts.run AND r.id <> receipts.id LIMIT 1)")
    .column("id", fresh.iter().map(|(_, entry)| entry.receipt.id()))
    .column("run", fresh.iter().map(|(seq, _)| *seq))
    .column("gaps", fresh.iter().map(|(_, entry)| Json(&entry.unproven)))
    .column("body", fresh.iter().map(|(_, entry)| entry.body.clone()))
    .all::<(i64, Option<i64>)>(session)
    .await?;
    let corrected: BTreeSet<_> = stored.iter().filter_map(|(_, earlier)| *earlier).collect();
    let first: BTreeSet<_> = stored.iter().map(|(run, _)| *run).filter(|run| !corrected.contains(run)).collect();
    index_dependencies(session, &fresh, first.len() < fresh.len()).await?;
    index_uses(session, &fresh).await?;
    let ids: Vec<_> = fresh.iter().map(|(_, entry)| entry.receipt.id().0).collect();
    let leases = obligations::request_once(session, Duty::Receipt, ids, term).await?;
    watchlist::watch(session, fresh.iter().flat_map(|(_, entry)| entry.index.keys()).collect()).await?;
    arrivals::assess_all(session, &fresh, &corrected).await?;
    // Last, as others wait for these counts until the commit. A correction is not another decision.
    let decided = fresh.iter().filter(|(run, _)| first.contains(run));
    activity::count_decided(session, decided.map(|(_, entry)| &entry.receipt).collect()).await?;

    let mut leases: HashMap<_, _> = leases.into_iter().map(|lease| (ReceiptId(lease.subject), lease)).collect();
    let granted: Vec<_> = entries.iter().map(|entry| leases.remove(&entry.receipt.id())).collect();
    let others = entries.iter().zip(&granted).filter(|(_, lease)| lease.is_none());
    let current = sql("SELECT origin, receipt FROM runs WHERE run_id IN (SELECT id FROM {batch})")
        .column("id", others.map(|(entry, _)| entry.run_id().clone()))
        .all::<(Vec<u8>, ReceiptId)>(session)
        .await?;
    let current: HashMap<_, _> = current.into_iter().collect();
    let result = |(entry, lease): (&Entry, Option<Lease>)| match (lease, current.get(&entry.origin)) {
        (Some(lease), _) => Registered::New(lease),
        (None, Some(id)) => Registered::Known(*id),
        (None, None) => Registered::Ambiguous,
    };
    Ok(entries.iter().zip(granted).map(result).collect())
}

/// Points each run at its entry, if that is the run's first or knows more. Returns those runs.
async fn advance_runs(session: &mut Session, entries: &BTreeMap<&Name, &Entry>) -> Result<Vec<(i64, Name)>, Error> {
    let runs = || entries.values().map(|entry| &entry.receipt.payload().run);
    sql("INSERT INTO runs (run_id, agent, trace_id, origin, ended_at, revision, blind, receipt)
         SELECT run_id, agent, trace_id, origin, ended_at, revision, blind, receipt FROM {batch} WHERE true
         ON CONFLICT (run_id) DO UPDATE SET revision = excluded.revision, blind = excluded.blind, receipt = excluded.receipt
             WHERE runs.origin = excluded.origin AND runs.revision < excluded.revision
         RETURNING seq, run_id")
    .column("run_id", runs().map(|run| run.run_id.clone()))
    .column("agent", entries.values().map(|entry| entry.receipt.payload().agent.id.clone()))
    .column("trace_id", runs().map(|run| run.trace_id))
    .column("origin", entries.values().map(|entry| entry.origin.clone()))
    .column("ended_at", runs().map(glassbox_dbom::receipt::Run::time))
    .column("revision", entries.values().map(|entry| entry.revision))
    .column("blind", entries.values().map(|entry| i64::from(entry.is_blind())))
    .column("receipt", entries.values().map(|entry| entry.receipt.id()))
    .all(session)
    .await
}

async fn index_dependencies(session: &mut Session, fresh: &[(i64, &Entry)], revising: bool) -> Result<(), Error> {
    // Looking for a conflict costs half as much again, and a run's first receipt can have none.
    const REVISE: &str = "ON CONFLICT (asset, run) DO UPDATE SET revision = excluded.revision,
                          reliance = excluded.reliance, first_read = excluded.first_read, last_read = excluded.last_read";
    let rows: Vec<_> =
        fresh.iter().flat_map(|(seq, entry)| entry.index.iter().map(|read| (*seq, entry.revision, read))).collect();
    sql(format!(
        "INSERT INTO dependencies (asset, run, revision, reliance, first_read, last_read)
         SELECT asset, run, revision, reliance, first_read, last_read FROM {{batch}} WHERE true {}",
        if revising { REVISE } else { "" }
    ))
    .column("asset", rows.iter().map(|(.., (asset, _))| asset_key(asset)))
    .column("run", rows.iter().map(|(seq, ..)| *seq))
    .column("revision", rows.iter().map(|(_, revision, _)| *revision))
    .column("reliance", rows.iter().map(|(.., (_, reliance))| Packed(reliance)))
    .column("first_read", rows.iter().map(|(.., (_, reliance))| reliance.since().unwrap_or(Timestamp::MIN)))
    .column("last_read", rows.iter().map(|(.., (_, reliance))| reliance.until().unwrap_or(Timestamp::MAX)))
    .run(session)
    .await
}

async fn index_uses(session: &mut Session, fresh: &[(i64, &Entry)]) -> Result<(), Error> {
    let rows: Vec<_> =
        fresh.iter().flat_map(|(seq, entry)| entry.uses.iter().map(|used| (*seq, entry.revision, used))).collect();
    sql("INSERT INTO uses (used, run, revision, reliance) SELECT used, run, revision, reliance FROM {batch} WHERE true
         ON CONFLICT (used, run) DO UPDATE SET revision = excluded.revision, reliance = excluded.reliance")
    .column("used", rows.iter().map(|(.., (name, _))| asset_key(name)))
    .column("run", rows.iter().map(|(seq, ..)| *seq))
    .column("revision", rows.iter().map(|(_, revision, _)| *revision))
    .column("reliance", rows.iter().map(|(.., (_, (_, reliance)))| Json(reliance)))
    .run(session)
    .await
}
