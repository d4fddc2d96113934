//! What callers are told about a decision.

use std::collections::BTreeSet;

use glassbox_dbom::{Name, ReceiptId, TraceId, Unproven, Urn};
use glassbox_materiality::{CampaignId, Doubt, POLICY_VERSION, Reason, Settlement, State};
use glassbox_state::{Decision, Finding, Page};
use jiff::Timestamp;
use serde::Serialize;

/// One page of receipts.
#[derive(Debug, Serialize)]
pub struct Listing {
    items: Vec<Summary>,
    next: Option<String>,
}

/// A receipt in a list.
#[derive(Debug, Serialize)]
pub struct Summary {
    receipt_id: ReceiptId,
    run_id: Name,
    agent: Name,
    trace_id: Option<TraceId>,
    ended_at: Timestamp,
    state: State,
    quarantined: bool,
}

/// Whether a decision still stands, and why.
#[derive(Debug, Serialize)]
pub struct Status {
    receipt_id: ReceiptId,
    state: State,
    quarantined: bool,
    findings: Vec<FindingView>,
    unproven: BTreeSet<Unproven>,
    superseded_by: Option<ReceiptId>,
}

/// What one campaign found.
#[derive(Debug, Serialize)]
pub struct FindingView {
    campaign_id: CampaignId,
    asset: Urn,
    change: String,
    occurred_at: Timestamp,
    state: State,
    reason_code: Reason,
    matched_evidence_ids: BTreeSet<Name>,
    policy_version: &'static str,
    unproven: BTreeSet<Doubt>,
    open: bool,
    settlement: Settlement,
}

impl From<Page> for Listing {
    fn from(page: Page) -> Self {
        Self {
            items: page.items.into_iter().map(Summary::from).collect(),
            next: page.next.map(|next| next.to_string()),
        }
    }
}

impl From<Decision> for Summary {
    fn from(decision: Decision) -> Self {
        let standing = decision.standing();
        let Decision { receipt, run_id, agent, trace_id, ended_at, .. } = decision;
        Self {
            receipt_id: receipt,
            run_id,
            agent,
            trace_id,
            ended_at,
            state: standing.state,
            quarantined: standing.quarantined,
        }
    }
}

impl From<Decision> for Status {
    fn from(decision: Decision) -> Self {
        let standing = decision.standing();
        let view = |finding: &Finding| FindingView {
            campaign_id: finding.campaign,
            asset: finding.change.asset.clone(),
            change: finding.change.summary(),
            occurred_at: finding.change.occurred_at,
            state: finding.assessment.state(),
            reason_code: finding.assessment.reason,
            matched_evidence_ids: finding.assessment.matched.clone(),
            policy_version: POLICY_VERSION,
            unproven: finding.assessment.unproven.clone(),
            open: finding.settlement == Settlement::Open,
            settlement: finding.settlement,
        };
        Self {
            receipt_id: decision.receipt,
            state: standing.state,
            quarantined: standing.quarantined,
            findings: decision.findings.iter().map(view).collect(),
            superseded_by: decision.superseded_by(),
            unproven: decision.unproven,
        }
    }
}
