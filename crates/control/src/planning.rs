//! Planning: which of a quarantine's decisions can be replayed with these corrections. Nothing runs.

use glassbox_dbom::{Name, ReceiptId, TrustPolicy};
use glassbox_materiality::CampaignId;
use glassbox_replay::{Bundle, Corrections, Held, Image, Limits, Obstacle, Plan};
use glassbox_state::{HeldDecision, Store};
use glassbox_values::ValueStore;
use jiff::Timestamp;

use crate::Error;
use crate::sources::{self, Source};

const PAGE: usize = 500;

/// What an operator asks to have planned.
pub struct PlanRequest {
    /// The campaign of the quarantine.
    pub campaign: CampaignId,
    /// Its agent.
    pub agent: Name,
    /// The corrected values.
    pub corrections: Corrections,
    /// The image that holds the agent.
    pub image: Image,
    /// The program in it.
    pub command: Vec<String>,
    /// What each replay may use.
    pub limits: Limits,
}

/// What planning came to.
#[derive(Debug)]
pub struct Draft {
    /// The plan, which is stored if it has any bundles.
    pub plan: Plan,
    /// Each held decision, and what keeps it out of the plan if anything does.
    pub decisions: Vec<(Name, ReceiptId, Option<Obstacle>)>,
    /// How many corrections name a run that the quarantine does not hold.
    pub unused_corrections: usize,
}

/// Plans a recovery. Corrected values go to `values`, and only their digests to the database.
pub async fn plan(
    store: &Store,
    signers: &TrustPolicy,
    values: &ValueStore,
    mut request: PlanRequest,
) -> Result<Draft, Error> {
    let planned_at = Timestamp::now();

    let (mut bundles, mut decisions, mut after) = (Vec::new(), Vec::new(), 0);
    loop {
        let page = store.held(request.campaign, &request.agent, after, PAGE).await?;
        let Some(last) = page.last() else { break };
        after = last.cursor;
        let sources = sources::load(store, signers, &page.iter().map(|held| held.receipt).collect::<Vec<_>>()).await?;
        for held in &page {
            let source = sources.get(&held.receipt).ok_or(glassbox_state::Error::Unreadable("receipt"))?;
            let bundle = bundle(held, source, &mut request.corrections, values)?;
            decisions.push((source.decision.run_id.clone(), held.receipt, bundle.as_ref().err().cloned()));
            bundles.extend(bundle);
        }
    }

    let PlanRequest { campaign, agent, corrections, image, command, limits } = request;
    let (installation, ids) = (store.installation().clone(), bundles.iter().map(Bundle::id).collect());
    let plan = Plan { installation, campaign, agent, image, command, limits, planned_at, bundles: ids };
    if !bundles.is_empty() {
        store.save_plan(&plan, &bundles).await?;
    }
    Ok(Draft { plan, decisions, unused_corrections: corrections.unused() })
}

fn bundle(
    held: &HeldDecision,
    source: &Source,

    corrections: &mut Corrections,
    values: &ValueStore,
) -> Result<Result<Bundle, Obstacle>, Error> {
    let corrected = corrections.take(source.decision.run_id.as_str());
    let checked = source.receipt.as_ref().map_err(Clone::clone).and_then(|receipt| {
        let held = Held { receipt, unproven: &source.decision.unproven, matched: &held.matched };
        Held::check(receipt, held.unproven)?;
        Ok((receipt, held.bundle(corrected.as_ref().ok_or(Obstacle::NoCorrections)?)?))
    });
    let (receipt, bundle) = match checked {
        Ok(checked) => checked,
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    for value in corrected.iter().flat_map(serde_json::Map::values) {
        values.put(value)?;
    }
    // So that a value that is missing shows now, and not after the plan has been approved.
    Ok(sources::request(values, &bundle, receipt)?.map(|_| bundle))
}
