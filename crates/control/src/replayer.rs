//! Running an approved plan. Outcomes commit in small batches, so a restart goes on where it stopped.

use std::time::Duration;

use glassbox_dbom::{Receipt, Signer};
use glassbox_replay::{
    ApprovalId, Authorized, Bundle, BundleId, Denial, End, Execution, Held, Obstacle, PlanId, Supersession,
};
use glassbox_state::{Due, Duty, Entry, Lease, Replayed};
use glassbox_values::ValueError;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::executor::Session;
use crate::sources::{self, Source, with_values};
use crate::{Control, Error, Executor, ExecutorError, Job, STOPPED};

/// How many decisions share one check of the approval and one commit.
const BATCH: usize = 64;

/// How soon a revocation or an expiry stops a replay that is under way.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// One batch of one plan.
struct Batch<'a> {
    authorized: &'a Authorized,
    plan_id: PlanId,
    signer: &'a Signer,
}

/// The sandbox of a plan, between two decisions.
#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Open(Box<Session>),
    /// The host altered one, and would alter another for each decision that asked.
    Refused,
}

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
        if matches!(outcome, Some(Err(Error::State(glassbox_state::Error::LeaseLost)))) {
            // The containers now belong to whoever has the lease.
            return Ok(true);
        }
        let removed = self.executor.remove(ApprovalId(lease.subject)).await;
        match outcome.map(|outcome| outcome.and(removed.map_err(Error::from))) {
            Some(Ok(())) => drop(self.store().seal(&leases).await?),
            Some(Err(error)) => {
                self.store().release(&leases, &error.to_string()).await?;
                return Err(error);
            }
            None => self.store().release(&leases, STOPPED).await?,
        }
        Ok(true)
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

    /// Checks the approval again, against the clock and the approvers of this moment.
    async fn authorize(&self, id: ApprovalId) -> Result<Option<Authorized>, Error> {
        let store = self.store();
        let Some(approval) = store.live_approval(id).await? else { return Ok(None) };
        let plan = store.plan(approval.statement.plan).await?;
        let end = match approval.authorize(plan, store.installation(), &self.approvers.load()?, Timestamp::now()) {
            Ok(authorized) if authorized.id() == id => return Ok(Some(authorized)),
            Err(Denial::Expired(_)) => End::Expired,
            _ => End::Denied,
        };
        store.end_approval(id, end).await?;
        Ok(None)
    }

    async fn replay(&self, lease: &Lease) -> Result<(), Error> {
        let id = ApprovalId(lease.subject);
        let Some(authorized) = self.authorize(id).await? else { return Ok(()) };
        let (plan, done) = (authorized.plan(), self.store().replayed(id).await?);
        let pending: Vec<_> = plan.bundles.iter().copied().filter(|bundle| !done.contains(bundle)).collect();
        let (plan_id, mut slot) = (plan.id(), Slot::Empty);
        for bundles in pending.chunks(BATCH) {
            let batch = Batch { authorized: &authorized, plan_id, signer: self.notary.signer()? };
            let results = self.replay_batch(&batch, bundles, &mut slot).await?;
            if !self.store().conclude(lease, plan.campaign, results).await? {
                break;
            }
        }
        Ok(())
    }

    async fn replay_batch(&self, batch: &Batch<'_>, ids: &[BundleId], slot: &mut Slot) -> Result<Vec<Replayed>, Error> {
        let bundles = self.store().bundles(ids).await?;
        let source_ids: Vec<_> = bundles.values().map(|bundle| bundle.source).collect();
        let sources = sources::load(self.store(), &self.notary.policy().load()?, &source_ids).await?;
        let mut results = Vec::new();
        for &id in ids {
            let found = bundles.get(&id).and_then(|bundle| Some((bundle, sources.get(&bundle.source)?)));
            results.push(match found {
                None => Replayed::Failed(id, "BUNDLE_MISSING".to_owned()),
                Some((_, source)) if source.decision.recovered_by.is_some() => Replayed::Skipped(id),
                Some((bundle, source)) => match self.replay_one(batch, bundle, source, slot).await? {
                    Ok(recovered) => Replayed::Recovered(recovered.into()),
                    Err(code) => Replayed::Failed(id, code),
                },
            });
        }
        Ok(results)
    }

    /// A successor, or the code of the reason why this decision stays held.
    async fn replay_one(
        &self,
        batch: &Batch<'_>,
        bundle: &Bundle,
        source: &Source,
        slot: &mut Slot,
    ) -> Result<Result<(Entry, Supersession), String>, Error> {
        let values = self.values.as_ref().ok_or(Error::NoValueStore)?;
        let code = |obstacle: &Obstacle| Ok(Err(<&str>::from(obstacle).to_owned()));
        let receipt = match &source.receipt {
            Ok(receipt) => receipt,
            Err(obstacle) => return code(obstacle),
        };
        let owned = (bundle.clone(), receipt.clone());
        let request = with_values(values, move |values| sources::request(values, &owned.0, &owned.1)).await?;
        let request = match Held::check(receipt, &source.decision.unproven).and(request) {
            Ok(request) => request,
            Err(obstacle) => return code(&obstacle),
        };
        let Some(mut session) = self.session(batch.authorized, slot).await? else {
            return Ok(Err("SANDBOX_ALTERED".to_owned()));
        };

        let started_at = Timestamp::now();
        let Some(decided) = session.decide(&request).await else {
            return Ok(Err("SANDBOX_LOST".to_owned()));
        };
        let isolation = &session.isolation.clone();
        *slot = Slot::Open(session);
        let output = match with_values(values, |values| decided.map(|output| values.put(&output))).await {
            Ok(Err(ValueError::TooLarge)) => return Ok(Err("OUTPUT_TOO_LARGE".to_owned())),
            Ok(digest) => digest?,
            Err(failure) => return Ok(Err(failure.to_string())),
        };
        let execution = Execution { isolation, started_at, ended_at: Timestamp::now(), output };
        let successor =
            Receipt::seal(execution.successor(receipt, bundle, batch.plan_id, batch.authorized), &[batch.signer]);
        let link = Supersession::new(receipt, &successor, bundle.id(), batch.plan_id, batch.authorized.id());
        Ok(Ok((Entry::whole(successor), link)))
    }

    /// Takes the session that is open, or opens one; none if the host alters sandboxes. No container
    /// starts before a decision needs it.
    async fn session(&self, authorized: &Authorized, slot: &mut Slot) -> Result<Option<Box<Session>>, ExecutorError> {
        match std::mem::take(slot) {
            Slot::Open(session) => return Ok(Some(session)),
            Slot::Refused => {}
            Slot::Empty => {
                let job = Job { approval: authorized.id(), plan: authorized.plan() };
                self.executor.remove(job.approval).await?;
                match self.executor.start(job).await {
                    Err(error @ ExecutorError::Altered(_)) => tracing::error!(approval = %job.approval, "{error}"),
                    started => return Ok(Some(Session::open(started?, job.plan).await?.into())),
                }
            }
        }
        *slot = Slot::Refused;
        Ok(None)
    }
}
