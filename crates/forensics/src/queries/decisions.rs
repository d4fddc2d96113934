//! Listing decisions, and whether each still stands.

use std::collections::BTreeSet;

use glassbox_dbom::{Name, Receipt, ReceiptId, TraceId, Unproven, Urn};
use glassbox_materiality::{CampaignId, Doubt, POLICY_VERSION, Reason, Settlement, State};
use glassbox_state::{Decision, Filter, Finding};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Forensics, Page, Paging, Verification, schema};

/// Which receipts to list. A misspelt filter is refused, since ignoring it would list the wrong decisions.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Search {
    #[param(value_type = Option<String>)]
    pub trace_id: Option<TraceId>,
    #[param(value_type = Option<String>)]
    pub run_id: Option<Name>,
    #[param(value_type = Option<String>)]
    pub agent: Option<Name>,
    /// Receipts that rely on this asset. A field stands for its dataset.
    #[param(value_type = Option<String>)]
    pub urn: Option<Urn>,
    /// Receipts that this campaign has hit, whatever has become of them.
    #[param(value_type = Option<String>)]
    pub campaign: Option<CampaignId>,
    #[param(value_type = Option<schema::State>)]
    pub state: Option<State>,
    /// Only receipts that are held.
    pub quarantined: bool,
    /// Runs that ended at or after this time.
    pub since: Option<Timestamp>,
    /// Runs that ended before this time.
    pub until: Option<Timestamp>,
    /// Also receipts that late spans have corrected.
    pub all: bool,
    /// The most runs to list, 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// A receipt in a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    #[schema(value_type = String)]
    pub receipt_id: ReceiptId,
    #[schema(value_type = String)]
    pub run_id: Name,
    #[schema(value_type = String)]
    pub agent: Name,
    /// A replay has none.
    #[schema(value_type = Option<String>)]
    pub trace_id: Option<TraceId>,
    pub ended_at: Timestamp,
    #[schema(value_type = schema::State)]
    pub state: State,
    pub quarantined: bool,
}

/// Whether a decision still stands, and why.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Status {
    #[schema(value_type = String)]
    pub receipt_id: ReceiptId,
    #[schema(value_type = schema::State)]
    pub state: State,
    /// Whether its run has an open finding.
    pub quarantined: bool,
    /// The worst of each campaign, oldest first.
    pub findings: Vec<FindingView>,
    /// What is missing from its provenance.
    #[schema(value_type = Vec<String>)]
    pub unproven: BTreeSet<Unproven>,
    /// The receipt of its replay, or the one that corrects it.
    #[schema(value_type = Option<String>)]
    pub superseded_by: Option<ReceiptId>,
    /// Whether its signer is believed, which revoking the key ends. Null if there is no policy.
    pub trusted: Option<bool>,
}

/// What one campaign found.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Finding)]
pub struct FindingView {
    #[schema(value_type = String)]
    pub campaign_id: CampaignId,
    #[schema(value_type = String)]
    pub asset: Urn,
    pub change: String,
    pub occurred_at: Timestamp,
    #[schema(value_type = schema::State)]
    pub state: State,
    #[schema(value_type = schema::Reason)]
    pub reason_code: Reason,
    #[schema(value_type = Vec<String>)]
    pub matched_evidence_ids: BTreeSet<Name>,
    pub policy_version: String,
    #[schema(value_type = Vec<String>)]
    pub unproven: BTreeSet<Doubt>,
    pub open: bool,
    #[schema(value_type = schema::Settlement)]
    pub settlement: Settlement,
}

impl Forensics {
    /// The receipts that match.
    pub async fn receipts(&self, search: Search) -> Result<Page<Summary>, Error> {
        let (after, limit) = Paging { limit: search.limit, cursor: search.cursor }.checked()?;
        search.run_id.iter().chain(&search.agent).try_for_each(|name| Error::refuse_nul(name.as_str()))?;
        let filter = Filter {
            trace_id: search.trace_id,
            run_id: search.run_id,
            agent: search.agent,
            asset: search.urn.map(|urn| urn.as_field().map_or(urn, |(dataset, _)| dataset)),
            campaign: search.campaign,
            state: search.state,
            quarantined: search.quarantined,
            ended_from: search.since,
            ended_before: search.until,
            with_corrected: search.all,
        };
        let page = self.store.search(&filter, after, limit).await?;
        Ok(Page { items: page.items.iter().map(Summary::from).collect(), next: page.next.map(|it| it.to_string()) })
    }

    /// A signed receipt, byte for byte.
    pub async fn receipt_bytes(&self, id: ReceiptId) -> Result<Vec<u8>, Error> {
        let stored = self.stored_receipt(id).await?;
        if stored.is_empty() { Err(glassbox_state::Error::Unreadable("receipt").into()) } else { Ok(stored) }
    }

    /// As [`Forensics::receipt_bytes`], with no bytes for a damaged row.
    pub(crate) async fn stored_receipt(&self, id: ReceiptId) -> Result<Vec<u8>, Error> {
        self.store.receipt_bytes(&[id]).await?.remove(&id).ok_or(Error::Unknown("receipt"))
    }

    /// Whether a decision still stands.
    pub async fn status(&self, id: ReceiptId) -> Result<Status, Error> {
        Ok(Status::of(&self.decision(id).await?, &self.verification(id).await?))
    }

    /// A decision's findings, newest campaign first.
    pub async fn findings(&self, id: ReceiptId, paging: Paging) -> Result<Page<FindingView>, Error> {
        let (before, limit) = paging.checked()?;
        let findings = self.status(id).await?.findings.into_iter().enumerate();
        Ok(Page::of(findings.take(before.unwrap_or(usize::MAX)).rev(), limit))
    }

    pub(crate) async fn decision(&self, id: ReceiptId) -> Result<Decision, Error> {
        self.store.decisions(&[id]).await?.remove(&id).ok_or(Error::Unknown("receipt"))
    }

    pub(crate) async fn receipt(&self, id: ReceiptId) -> Result<Receipt, Error> {
        parse(&self.receipt_bytes(id).await?)
    }
}

pub(crate) fn parse(receipt: &[u8]) -> Result<Receipt, Error> {
    serde_json::from_slice(receipt).map_err(|_| glassbox_state::Error::Unreadable("receipt").into())
}

impl From<&Decision> for Summary {
    fn from(decision: &Decision) -> Self {
        let standing = decision.standing();
        Self {
            receipt_id: decision.receipt,
            run_id: decision.run_id.clone(),
            agent: decision.agent.clone(),
            trace_id: decision.trace_id,
            ended_at: decision.ended_at,
            state: standing.state,
            quarantined: standing.quarantined,
        }
    }
}

impl Status {
    pub(crate) fn of(decision: &Decision, verification: &Verification) -> Self {
        let standing = decision.standing();
        Self {
            receipt_id: decision.receipt,
            state: standing.state,
            quarantined: standing.quarantined,
            findings: decision.findings.iter().map(FindingView::from).collect(),
            superseded_by: decision.superseded_by(),
            unproven: decision.unproven.clone(),
            trusted: verification.trusted,
        }
    }
}

impl From<&Finding> for FindingView {
    fn from(finding: &Finding) -> Self {
        Self {
            campaign_id: finding.campaign,
            asset: finding.change.asset.clone(),
            change: finding.change.summary(),
            occurred_at: finding.change.occurred_at,
            state: finding.assessment.state(),
            reason_code: finding.assessment.reason,
            matched_evidence_ids: finding.assessment.matched.clone(),
            policy_version: POLICY_VERSION.to_owned(),
            unproven: finding.assessment.unproven.clone(),
            open: finding.settlement == Settlement::Open,
            settlement: finding.settlement,
        }
    }
}
