//! Looking decisions up, and deriving their status.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use glassbox_dbom::{Name, ReceiptId, TraceId, Unproven};
use glassbox_materiality::{Assessment, CampaignId, Change, Settlement, Standing};
use jiff::Timestamp;

use crate::sql::{Json, Session, sql};
use crate::{Error, Store};

/// A receipt and what has become of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    /// The receipt.
    pub receipt: ReceiptId,
    /// Its run.
    pub run_id: Name,
    /// Its agent.
    pub agent: Name,
    /// Its trace. A replay has none.
    pub trace_id: Option<TraceId>,
    /// When the run ended.
    pub ended_at: Timestamp,
    /// What is missing from its provenance.
    pub unproven: BTreeSet<Unproven>,
    /// The worst finding of each campaign against its run, oldest campaign first.
    pub findings: Vec<Finding>,
    /// The receipt that knows more of the same run, if late spans brought one.
    pub corrected_by: Option<ReceiptId>,
    /// The receipt of its replay. With one, its findings are settled.
    pub recovered_by: Option<ReceiptId>,
    pub(crate) run: i64,
}

/// What one campaign holds against a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The campaign.
    pub campaign: CampaignId,
    /// Its change.
    pub change: Arc<Change>,
    /// The verdict.
    pub assessment: Assessment,
    /// What has become of it.
    pub settlement: Settlement,
    pub(crate) campaign_seq: i64,
}

impl Decision {
    /// The receipt to act on in this one's place.
    pub fn superseded_by(&self) -> Option<ReceiptId> {
        self.recovered_by.or(self.corrected_by)
    }

    /// The findings that still hold it.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.settlement == Settlement::Open)
    }

    /// Its status.
    pub fn standing(&self) -> Standing {
        let open = self.open_findings().map(|finding| finding.assessment.state());
        Standing::of(open, &self.unproven, self.superseded_by().is_some())
    }
}

impl Store {
    /// The decisions with these receipts. Unknown ids are left out.
    pub async fn decisions(&self, receipts: &[ReceiptId]) -> Result<HashMap<ReceiptId, Decision>, Error> {
        by_receipt(&mut self.pool.reader().await?, receipts).await
    }
}

pub(crate) async fn by_receipt(
    session: &mut Session,
    ids: &[ReceiptId],
) -> Result<HashMap<ReceiptId, Decision>, Error> {
    // A span that was refused for being sent twice casts no doubt once a later receipt has it.
    let rows = sql("SELECT r.id, r.run, runs.run_id, agent, trace_id, ended_at, r.unproven, runs.receipt,
                        (SELECT successor FROM supersessions WHERE run = r.run),
                        (SELECT count(*) FROM refusals WHERE refusals.run_id = runs.run_id
                            AND (code <> 'DUPLICATE_SPAN' OR recorded_at > r.registered_at))
                    FROM receipts r JOIN runs ON runs.seq = r.run WHERE r.id IN (SELECT wanted FROM {batch})")
    .column("wanted", ids.iter().copied())
    .all::<(ReceiptId, i64, _, _, _, _, Json<BTreeSet<_>>, ReceiptId, _, u64)>(session)
    .await?;
    let findings = findings(session, rows.iter().map(|row| row.1).collect()).await?;

    let mut decisions = HashMap::new();
    for (receipt, run, run_id, agent, trace_id, ended_at, Json(mut unproven), current, recovered_by, refusals) in rows {
        unproven.extend((refusals > 0).then_some(Unproven::SpanRefused));
        let findings = findings.get(&run).cloned().unwrap_or_default();
        let corrected_by = Some(current).filter(|current| *current != receipt);
        let decision = Decision {
            receipt,
            run_id,
            agent,
            trace_id,
            ended_at,
            unproven,
            findings,
            corrected_by,
            recovered_by,
            run,
        };
        decisions.insert(receipt, decision);
    }
    Ok(decisions)
}

pub(crate) async fn findings(session: &mut Session, runs: BTreeSet<i64>) -> Result<HashMap<i64, Vec<Finding>>, Error> {
    let rows = sql("SELECT run, campaign, settlement, assessment FROM verdicts WHERE run IN (SELECT seq FROM {batch})
                    ORDER BY campaign, severity DESC, revision DESC, basis < 0, assessment")
    .column("seq", runs)
    .all::<(i64, i64, Settlement, Json<Assessment>)>(session)
    .await?;
    let campaigns = sql("SELECT seq, id, change FROM campaigns WHERE seq IN (SELECT wanted FROM {batch})")
        .column("wanted", rows.iter().map(|row| row.1).collect::<BTreeSet<_>>())
        .all::<(i64, CampaignId, Json<Arc<Change>>)>(session)
        .await?;
    let campaigns: HashMap<_, _> = campaigns.into_iter().map(|(seq, id, Json(change))| (seq, (id, change))).collect();

    let mut findings = HashMap::<i64, Vec<Finding>>::new();
    for (run, campaign_seq, settlement, Json(assessment)) in rows {
        let (campaign, change) = campaigns.get(&campaign_seq).cloned().ok_or(Error::Unreadable("finding"))?;
        let known = findings.entry(run).or_default();
        if known.last().is_none_or(|worst| worst.campaign != campaign) {
            known.push(Finding { campaign, change, assessment, settlement, campaign_seq });
        }
    }
    Ok(findings)
}
