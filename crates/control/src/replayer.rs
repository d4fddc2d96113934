//! Running an approved plan. Outcomes commit in small batches, so a restart goes on where it stopped.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::future::try_join_all;
use glassbox_replay::{Adoption, ApprovalId, Authorized, BundleId, Denial, End, Obstacle, Program, Supersession};
use glassbox_state::{Due, Duty, Lease, Replayed};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::lane::{Lane, failed};
use crate::sources::{self, Source};
use crate::{Control, Error, Executor, Job, STOPPED};

/// The most decisions that share one commit.
const BATCH: usize = 64;

/// Starting a sandbox takes as long as many decisions, so none is added for fewer than this.
const DECISIONS_PER_SANDBOX: usize = 16;

/// How soon a revocation or an expiry stops a replay that is under way.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

impl<E: Executor> Control<E> {
    /// Runs the plan of the approval that has waited longest. Returns whether there was one.
    pub async fn replay_next(&self, stop: &CancellationToken) -> Result<bool, Error> {
        let leases = self.store().claim(Duty::Replay, Due::Now, 1, self.publisher.term()).await?;
        let Some(lease) = leases.first() else { return Ok(false) };
        let outcome = tokio::select! {
            outcome = self.replay(lease) => Some(outcome),
            ended = self.watch(lease) => Some(ended),
            () = stop.cancelled() => None,
        };
        match self.store().renew(lease).await {
            // The containers now belong to whoever has the lease.
            Err(glassbox_state::Error::LeaseLost) => return Ok(true),
            renewed => renewed?,
        }
        let removed = self.clear(ApprovalId(lease.subject)).await;
        match outcome.map(|outcome| outcome.and(removed)) {
            Some(Ok(())) => drop(self.store().seal(&leases).await?),
            Some(Err(error)) => {
                self.store().release(&leases, &error.to_string()).await?;
                return Err(error);
            }
            None => self.store().release(&leases, STOPPED).await?,
        }
        Ok(true)
    }

    /// Removes an approval's sandboxes. One that only adopts has none, and needs no executor.
    async fn clear(&self, id: ApprovalId) -> Result<(), Error> {
        if self.store().live_approval(id).await?.is_none_or(|approval| approval.statement.image.is_some()) {
            self.executor.remove(&Job::labels(id, None)).await?;
        }
        Ok(())
    }

    /// Keeps the lease, and returns once the approval no longer counts.
    async fn watch(&self, lease: &Lease) -> Result<(), Error> {
        loop {
            tokio::time::sleep(WATCH_INTERVAL.min(lease.term / 3)).await;
            self.store().renew(lease).await?;
            if self.authorize(ApprovalId(lease.subject)).await?.is_none() {
                return Ok(());
            }
        }
    }

    /// Checks the approval again, and ends it if it no longer counts.
    async fn authorize(&self, id: ApprovalId) -> Result<Option<Authorized>, Error> {
        let store = self.store();
        let Some(approval) = store.live_approval(id).await? else { return Ok(None) };
        let end = match self.authority.authorize(store, &approval).await? {
            Ok(authorized) if authorized.id() == id => return Ok(Some(authorized)),
            Err(Denial::Expired(_)) => End::Expired,
            Err(Denial::Restored) => End::Restored,
            _ => End::Denied,
        };
        store.end_approval(id, end).await?;
        Ok(None)
    }

    async fn replay(&self, lease: &Lease) -> Result<(), Error> {
        let Some(authorized) = self.authorize(ApprovalId(lease.subject)).await? else { return Ok(()) };
        let (plan, done) = (authorized.plan(), self.store().replayed(authorized.id()).await?);
        let adoptions: Vec<_> = plan.adoptions.iter().filter(|adoption| !done.contains(&adoption.id())).collect();
        for batch in adoptions.chunks(BATCH) {
            if !self.store().conclude(lease, plan.campaign, self.adopt(&authorized, batch).await?).await? {
                return Ok(());
            }
        }
        let bundles: Vec<_> = plan.bundles.iter().copied().filter(|bundle| !done.contains(bundle)).collect();
        match &plan.program {
            Some(program) if !bundles.is_empty() => self.run_bundles(lease, &authorized, program, &bundles).await,
            _ => Ok(()),
        }
    }

    /// Each lane takes the next batch when it is free, so one slow decision holds up only its own.
    async fn run_bundles(
        &self,
        lease: &Lease,
        authorized: &Authorized,
        program: &Program,
        bundles: &[BundleId],
    ) -> Result<(), Error> {
        self.clear(authorized.id()).await?;
        let lanes = bundles.len().div_ceil(DECISIONS_PER_SANDBOX).min(program.parallelism.into()).max(1);
        let batches = Mutex::new(bundles.chunks(bundles.len().div_ceil(lanes).min(BATCH)));
        let next = || batches.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = async |lane| {
            let job = Job { approval: authorized.id(), lane, program, decisions: bundles.len() };
            let mut lane = Lane::new(self, lease, authorized, job)?;
            while let Some(batch) = next()
                && self.store().conclude(lease, authorized.plan().campaign, lane.replay(batch).await?).await?
            {
            }
            Ok(())
        };
        try_join_all((0..lanes).map(work)).await.map(drop)
    }

    async fn adopt(&self, authorized: &Authorized, batch: &[&Adoption]) -> Result<Vec<Replayed>, Error> {
        let ids: Vec<_> = batch.iter().flat_map(|adoption| [adoption.source, adoption.successor]).collect();
        let receipts = sources::load(self.store(), &self.notary.policy().load()?, &ids).await?;
        let absent = || Obstacle::ReceiptUntrusted("it is not stored".to_owned());
        let verified = |id| receipts.get(&id).ok_or_else(absent).and_then(Source::verified);
        let adopt = async |adoption: &&Adoption| {
            let (source, successor) =
                match verified(adoption.source).and_then(|it| Ok((it, verified(adoption.successor)?))) {
                    Ok(pair) => pair,
                    Err(obstacle) => return Ok(failed(adoption.id(), &obstacle)),
                };
            let diff = match &self.values {
                Some(values) => {
                    let (comparison, old) = (authorized.plan().comparison.clone(), source.clone());
                    let new = successor.payload().output.digest.value;
                    let diff = values.with(source, move |keeper| keeper.diff(&comparison, &old, &keeper.get(&new)?));
                    diff.await?.unwrap_or_default()
                }
                None => None,
            };
            let link = Supersession::new(source, successor, adoption.id(), authorized, diff);
            Ok(Replayed::Recovered((None, Supersession { adopted: true, created_at: Timestamp::now(), ..link }).into()))
        };
        try_join_all(batch.iter().map(adopt)).await
    }
}
