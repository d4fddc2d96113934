//! One sandbox's share of a plan: a decision at a time, each from its bundle to its successor.

use glassbox_dbom::Receipt;
use glassbox_replay::{Authorized, Bundle, BundleId, Execution, Obstacle, Supersession};
use glassbox_state::{Entry, Lease, Replayed};
use jiff::Timestamp;

use crate::executor::Session;
use crate::sources::{self, Source};
use crate::{Control, Error, Executor, ExecutorError, Job, Values};

pub(crate) struct Lane<'a, E> {
    control: &'a Control<E>,
    values: &'a Values,
    lease: &'a Lease,
    authorized: &'a Authorized,
    job: Job<'a>,
    slot: Slot,
}

/// The sandbox, between two decisions.
#[derive(Default)]
enum Slot {
    /// None starts before a decision needs it.
    #[default]
    Empty,
    Open(Box<Session>),
    /// The host altered one, and would alter another for each decision that asked.
    Refused,
}

pub(crate) fn failed(id: BundleId, obstacle: &Obstacle) -> Replayed {
    Replayed::Failed(id, <&str>::from(obstacle).to_owned())
}

impl<'a, E: Executor> Lane<'a, E> {
    pub fn new(
        control: &'a Control<E>,
        lease: &'a Lease,
        authorized: &'a Authorized,
        job: Job<'a>,
    ) -> Result<Self, Error> {
        let values = control.values.as_ref().ok_or(Error::NoValueStore)?;
        Ok(Self { control, values, lease, authorized, job, slot: Slot::Empty })
    }

    pub async fn replay(&mut self, ids: &[BundleId]) -> Result<Vec<Replayed>, Error> {
        let (store, signers) = (self.control.store(), self.control.notary.policy().load()?);
        let bundles = store.bundles(ids).await?;
        let sources = sources::load(store, &signers, &bundles.values().map(|it| it.source).collect::<Vec<_>>()).await?;
        let mut results = Vec::new();
        for &id in ids {
            let found = bundles.get(&id).and_then(|bundle| Some((bundle, sources.get(&bundle.source)?)));
            results.push(match found {
                None => Replayed::Failed(id, "BUNDLE_MISSING".to_owned()),
                Some((_, source)) if source.decision.recovered_by.is_some() => {
                    Replayed::Skipped(id, source.decision.receipt)
                }
                Some((bundle, source)) => self.replay_one(bundle, source).await?,
            });
        }
        Ok(results)
    }

    async fn replay_one(&mut self, bundle: &Bundle, source: &Source) -> Result<Replayed, Error> {
        let id = bundle.id();
        let receipt = match source.replayable() {
            Ok(receipt) => receipt,
            Err(obstacle) => return Ok(failed(id, &obstacle)),
        };
        let (recipe, old) = (bundle.clone(), receipt.clone());
        let request = match self.values.with(receipt, move |keeper| keeper.request(&recipe, &old)).await? {
            Ok(request) => request,
            Err(obstacle) => return Ok(failed(id, &obstacle)),
        };
        let Some(mut session) = self.session().await? else {
            return Ok(Replayed::Failed(id, "SANDBOX_ALTERED".to_owned()));
        };

        let started_at = Timestamp::now();
        let Some(decided) = session.decide(&request).await else {
            // Whoever took the lease may have removed it, and has one of its own under the same labels.
            self.control.store().renew(self.lease).await?;
            self.control.executor.remove(&self.job.own_labels()).await?;
            return Ok(Replayed::Failed(id, "SANDBOX_LOST".to_owned()));
        };
        let (ended_at, isolation) = (Timestamp::now(), &session.isolation.clone());
        self.slot = Slot::Open(session);
        let output = match decided {
            Ok(output) => output,
            Err(failure) => return Ok(Replayed::Failed(id, failure.to_string())),
        };

        let (comparison, old) = (self.authorized.plan().comparison.clone(), receipt.clone());
        let kept = self.values.with(receipt, move |it| Ok((it.put(&output)?, it.diff(&comparison, &old, &output)?)));
        let (output, diff) = match kept.await? {
            Ok(kept) => kept,
            Err(obstacle) => return Ok(failed(id, &obstacle)),
        };
        let payload = Execution { isolation, started_at, ended_at, output }.successor(receipt, bundle, self.authorized);
        let successor = Receipt::seal(payload, &[&self.control.notary.signer()?]);
        let link = Supersession::new(receipt, &successor, id, self.authorized, diff);
        Ok(Replayed::Recovered((Some(Entry::whole(successor)), link).into()))
    }

    /// Takes the session that is open, or opens one; none if the host alters sandboxes.
    async fn session(&mut self) -> Result<Option<Box<Session>>, ExecutorError> {
        match std::mem::take(&mut self.slot) {
            Slot::Open(session) => return Ok(Some(session)),
            Slot::Refused => {}
            Slot::Empty => match self.control.executor.start(self.job).await {
                Err(error @ ExecutorError::Altered(_)) => tracing::error!(approval = %self.job.approval, "{error}"),
                started => return Ok(Some(Session::open(started?, self.job.program).await?.into())),
            },
        }
        self.slot = Slot::Refused;
        Ok(None)
    }
}
