//! Planning: which of a quarantine's decisions these corrections can recover. Nothing runs.

use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt as _, TryStreamExt as _, stream};
use glassbox_dbom::{Claims, Digest, Name, Receipt, ReceiptId, TrustPolicy};
use glassbox_materiality::CampaignId;
use glassbox_replay::{Adoption, Bundle, Comparison, Corrections, Obstacle, Plan, Program, Remedy, Supplied};
use glassbox_state::{HeldDecision, Store};
use jiff::Timestamp;

use crate::sources::{self, Source};
use crate::values::{Keeper, Setback};
use crate::{Error, Values};

const PAGE: usize = 500;

/// How many decisions wait for the value store at once.
const CONCURRENT_DECISIONS: usize = 16;

/// What an operator asks to have planned.
pub struct PlanRequest {
    /// The campaign of the quarantine.
    pub campaign: CampaignId,
    /// Its agent.
    pub agent: Name,
    /// What to do about each run.
    pub corrections: Corrections,
    /// What replays them.
    pub program: Option<Program>,
    /// How outputs are compared.
    pub comparison: Comparison,
}

/// What planning came to.
#[derive(Debug)]
pub struct Draft {
    /// The plan, which is stored if it recovers anything.
    pub plan: Plan,
    /// Each held decision, and how it is recovered or why it is not.
    pub decisions: Vec<(Name, ReceiptId, Result<Step, Obstacle>)>,
    /// How many corrections name a run that the quarantine does not hold.
    pub unused_corrections: usize,
}

/// One decision's part in a plan.
#[derive(Debug)]
pub enum Step {
    /// Its agent runs again.
    Replay(Bundle),
    /// A fresh run replaces it.
    Adopt(Adoption),
}

struct Planner<'a> {
    store: &'a Store,
    signers: &'a TrustPolicy,
    /// Where values are, or else why nothing can be replayed.
    values: Result<&'a Values, Obstacle>,
    campaign: CampaignId,
    changed_at: Timestamp,
}

/// Plans a recovery. Corrected values go to `values`, and only their digests to the database.
pub async fn plan(
    store: &Store,
    signers: &TrustPolicy,
    values: Option<&Values>,
    request: PlanRequest,
) -> Result<Draft, Error> {
    let PlanRequest { campaign, agent, mut corrections, program, comparison } = request;
    let planned_at = Timestamp::now();
    let changed_at =
        store.campaign(campaign).await?.ok_or(glassbox_state::Error::Unreadable("campaign"))?.change.occurred_at;
    let values = values.ok_or_else(|| Obstacle::ValueUnavailable(Error::NoValueStore.to_string()));
    let values = program.as_ref().ok_or(Obstacle::NoImage).and(values);
    let planner = Planner { store, signers, values, campaign, changed_at };

    let (mut decisions, mut after) = (Vec::new(), 0);
    while let page = store.held(campaign, &agent, after, PAGE).await?
        && let Some(last) = page.last()
    {
        after = last.cursor;
        decisions.extend(planner.page(&page, &mut corrections).await?);
    }

    let (mut bundles, mut adoptions) = (Vec::new(), Vec::new());
    for step in decisions.iter().filter_map(|(.., step)| step.as_ref().ok()) {
        match step {
            Step::Replay(bundle) => bundles.push(bundle.clone()),
            Step::Adopt(adoption) => adoptions.push(adoption.clone()),
        }
    }
    let plan = Plan {
        installation: store.installation().clone(),
        campaign,
        agent,
        planned_at,
        program: program.filter(|_| !bundles.is_empty()),
        comparison,
        adoptions,
        bundles: bundles.iter().map(Bundle::id).collect(),
    };
    if plan.decisions() > 0 {
        store.save_plan(&plan, &bundles).await?;
    }
    Ok(Draft { plan, decisions, unused_corrections: corrections.unused() })
}

impl Planner<'_> {
    async fn page(
        &self,
        page: &[HeldDecision],
        corrections: &mut Corrections,
    ) -> Result<Vec<(Name, ReceiptId, Result<Step, Obstacle>)>, Error> {
        let ids: Vec<_> = page.iter().map(|held| held.receipt).collect();
        let sources = sources::load(self.store, self.signers, &ids).await?;
        let mut asked = Vec::new();
        for held in page {
            let source = sources.get(&held.receipt).ok_or(glassbox_state::Error::Unreadable("receipt"))?;
            asked.push((held, source, corrections.take(source.decision.run_id.as_str())));
        }
        let adopted = asked.iter().filter_map(|(.., remedy)| match remedy {
            Some(Remedy::Adopt(run)) => Some(run),
            _ => None,
        });
        let fresh = &self.fresh_runs(&adopted.collect::<Vec<_>>()).await?;

        let steps = stream::iter(asked).map(async |(held, source, remedy)| {
            let step = match remedy {
                Some(Remedy::Replay(supplied)) => self.replay(held, source, supplied).await?.map(Step::Replay),
                Some(Remedy::Adopt(run)) => self.adopt(source, fresh.get(&run)).map(Step::Adopt),
                None => source.replayable().and(Err(Obstacle::NoCorrections)),
            };
            Ok((source.decision.run_id.clone(), held.receipt, step))
        });
        steps.buffered(CONCURRENT_DECISIONS).try_collect().await
    }

    async fn replay(
        &self,
        held: &HeldDecision,
        source: &Source,
        supplied: Supplied,
    ) -> Result<Result<Bundle, Obstacle>, Error> {
        match source.replayable().and_then(|receipt| Ok((receipt, self.values.clone()?))) {
            Ok((receipt, values)) => {
                let (owned, matched) = (receipt.clone(), held.matched.clone());
                values.with(receipt, move |keeper| bundle(keeper, &owned, &matched, &supplied)).await
            }
            Err(obstacle) => Ok(Err(obstacle)),
        }
    }

    /// The receipt of each run that has one, or why it cannot be adopted.
    async fn fresh_runs(&self, runs: &[&Name]) -> Result<HashMap<Name, Result<Receipt, Obstacle>>, Error> {
        let ids: Vec<_> = self.store.receipts_of_runs(runs).await?.into_values().collect();
        let adoptable = self.store.adoptable(self.campaign, &ids).await?;
        let judge = |(id, source): (ReceiptId, Source)| {
            let receipt = match source.verified() {
                Ok(receipt) if adoptable.contains(&id) => Ok(receipt.clone()),
                Ok(_) => Err(Obstacle::SuccessorUnfit("is held too, is superseded, or already replaces another")),
                Err(_) => Err(Obstacle::SuccessorUnfit("has a receipt that is not trusted")),
            };
            (source.decision.run_id, receipt)
        };
        Ok(sources::load(self.store, self.signers, &ids).await?.into_iter().map(judge).collect())
    }

    fn adopt(&self, source: &Source, fresh: Option<&Result<Receipt, Obstacle>>) -> Result<Adoption, Obstacle> {
        let fresh = fresh.ok_or(Obstacle::SuccessorUnfit("has no receipt"))?.as_ref().map_err(Clone::clone)?;
        Adoption::new(source.verified()?, fresh, self.changed_at)
    }
}

fn bundle(keeper: &Keeper, source: &Receipt, matched: &BTreeSet<Name>, supplied: &Supplied) -> Result<Bundle, Setback> {
    let digest = |value| keeper.digester.digest(value);
    if supplied.input.as_ref().is_some_and(|input| Some(digest(input)) != Claims::of(source.payload()).input_digest) {
        return Err(Obstacle::InputMismatch.into());
    }
    let corrected = supplied.values.iter().map(|(key, value)| (key.clone(), Some(digest(value))));
    let corrections = corrected.chain(supplied.keep.iter().map(|key| (key.clone(), None))).collect();
    let mut salt = [0; 32];
    getrandom::fill(&mut salt).expect("the system gives random bytes");
    let bundle = Bundle::new(source, matched, &corrections, Digest(salt))?;
    for value in supplied.values.values().chain(&supplied.input).chain(&supplied.originals) {
        keeper.put(value)?;
    }
    // So that a value that is missing shows now, and not after the plan has been approved.
    keeper.request(&bundle, source).map(|_| bundle)
}
