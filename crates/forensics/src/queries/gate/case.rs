//! All that can be said against one decision, apart from the decisions that it used.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use glassbox_dbom::receipt::RunStatus;
use glassbox_dbom::{Claims, Name, Receipt, ReceiptId, TrustMode, TrustPolicy, Urn, verify};
use glassbox_materiality::Influence;
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_service::{KeyError, PolicyFile};
use glassbox_state::Decision;
use jiff::Timestamp;

use super::Objection;
use crate::{Error, Forensics};

#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub now: Timestamp,
    pub max_lag: Duration,
    pub require_whole: bool,
}

pub(super) struct Case {
    pub decision: Decision,
    pub objections: BTreeSet<Objection>,
    /// The runs whose decisions it used.
    pub used: Vec<Name>,
    /// The runs of its sub-agents.
    pub called: BTreeSet<Name>,
}

/// What a receipt itself says.
#[derive(Default)]
struct Testimony {
    objections: BTreeSet<Objection>,
    /// Everything by which a campaign can reach it.
    exposure: Vec<Urn>,
    used: Vec<DecisionRef>,
    called: BTreeSet<Name>,
}

impl Forensics {
    /// The cases of those of `runs` that are known.
    pub(super) async fn cases(&self, runs: &[Name], terms: Terms) -> Result<HashMap<Name, Case>, Error> {
        let (store, policy) = (&self.store, self.signers.as_ref().map(PolicyFile::load));
        let receipts = store.receipts_of(runs).await?;
        let current: Vec<_> = receipts.values().map(|ids| ids[0]).collect();
        let bodies = store.receipt_bytes(&current).await?;
        let testify = |ids: &Vec<ReceiptId>| {
            let receipt = bodies.get(&ids[0]).and_then(|body| believed(ids[0], body, policy.as_ref(), terms.now));
            let untrusted = || Testimony { objections: [Objection::ReceiptUntrusted].into(), ..Testimony::default() };
            (ids[0], receipt.map_or_else(untrusted, |receipt| Testimony::of(&receipt, ids, terms.now)))
        };
        let testimonies: Vec<_> = receipts.values().map(testify).collect();
        let all = || testimonies.iter().map(|(_, testimony)| testimony);

        // Work in flight is read before its results, so that what finishes in between is seen as one or the other.
        let stranded = store.stranded(runs, terms.max_lag).await?;
        let exposure: BTreeSet<_> = all().flat_map(|it| &it.exposure).collect();
        let unassessed = store.unassessed(&Vec::from_iter(exposure)).await?;
        let by_receipt = |used: &DecisionRef| if let DecisionRef::Receipt(id) = used { Some(*id) } else { None };
        let wanted: Vec<_> = all().flat_map(|it| &it.used).filter_map(by_receipt).chain(current).collect();
        let decisions = store.decisions(&wanted).await?;

        let case = |(id, Testimony { mut objections, exposure, used, called })| {
            let decision = decisions.get(&id)?.clone();
            let run_of = |used| match used {
                DecisionRef::Run(run_id) => Some(run_id),
                DecisionRef::Receipt(id) => decisions.get(&id).map(|it| it.run_id.clone()),
            };
            let used: Option<Vec<_>> = used.into_iter().map(run_of).collect();
            let found = [
                (Objection::Quarantined, decision.standing().quarantined),
                (Objection::Superseded, decision.recovered_by.is_some()),
                (Objection::AssessmentPending, exposure.iter().any(|asset| unassessed.contains(asset))),
                (Objection::SpansPending, stranded.contains(&decision.run_id)),
                // Late spans have corrected it since this question began.
                (Objection::SpansPending, decision.corrected_by.is_some()),
                (Objection::UsedDecisionUnproven, used.is_none()),
            ];
            objections.extend(found.into_iter().filter_map(|(objection, holds)| holds.then_some(objection)));
            objections.extend(decision.unproven.iter().filter_map(|&gap| Objection::of_gap(gap, terms.require_whole)));
            Some((decision.run_id.clone(), Case { decision, objections, used: used.unwrap_or_default(), called }))
        };
        Ok(testimonies.into_iter().filter_map(case).collect())
    }
}

impl Testimony {
    /// `ids` are all the receipts of its run, since a hold may name an earlier one.
    fn of(receipt: &Receipt, ids: &[ReceiptId], now: Timestamp) -> Self {
        let (payload, claims) = (receipt.payload(), Claims::of(receipt.payload()));
        let assets = Influence::of(payload, &claims).assets;
        let age = now.duration_since(payload.run.time()).as_secs();
        let found = [
            (Objection::LifetimeOver, claims.lifetime_seconds.is_some_and(|lifetime| age >= lifetime.into())),
            (Objection::RunFailed, matches!(payload.run.status, RunStatus::Failed | RunStatus::Cancelled)),
        ];
        let itself = ids.iter().copied().map(subjects::receipt).chain([subjects::agent(&payload.agent.id)]);
        Self {
            objections: found.into_iter().filter_map(|(objection, holds)| holds.then_some(objection)).collect(),
            used: assets.keys().filter_map(DecisionRef::of).collect(),
            exposure: assets.into_keys().chain(itself).collect(),
            called: claims.child_runs,
        }
    }
}

/// The receipt, if it is intact, is the one that was asked for, and is trusted by any policy that there is.
fn believed(
    id: ReceiptId,
    body: &[u8],
    policy: Option<&Result<TrustPolicy, KeyError>>,
    now: Timestamp,
) -> Option<Receipt> {
    let report = verify(body);
    let trusts = |policy: &TrustPolicy| policy.judge(&report, TrustMode::Historical, now).is_trusted();
    let sound = report.is_valid() && report.receipt_id == Some(id);
    serde_json::from_slice(body).ok().filter(|_| sound && policy.is_none_or(|it| it.as_ref().is_ok_and(trusts)))
}
