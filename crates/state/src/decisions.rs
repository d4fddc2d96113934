//! Looking decisions up, and deriving their status.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use glassbox_dbom::{Name, ReceiptId, TraceId, Unproven, Urn};
use glassbox_materiality::{Assessment, CampaignId, Change, Settlement, Standing, State};
use jiff::Timestamp;

use crate::receipts::asset_key;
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

/// Which decisions to list. Every member that is given must match.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "each is named for what it matches")]
pub struct Filter {
    pub trace_id: Option<TraceId>,
    pub run_id: Option<Name>,
    pub agent: Option<Name>,
    pub asset: Option<Urn>,
    pub state: Option<State>,
    pub ended_from: Option<Timestamp>,
    pub ended_before: Option<Timestamp>,
    /// List receipts that have been corrected, too.
    pub with_corrected: bool,
}

/// Some decisions, newest run first.
#[derive(Debug, Clone)]
pub struct Page {
    /// The decisions. There may be few, or none, although more follow.
    pub items: Vec<Decision>,
    /// The cursor for the next page, if there may be one.
    pub next: Option<i64>,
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

    /// The decisions of up to `limit` runs that come after the cursor `after`.
    pub async fn search(&self, filter: &Filter, after: Option<i64>, limit: usize) -> Result<Page, Error> {
        let session = &mut self.pool.reader().await?;
        let runs = candidates(session, filter, after.unwrap_or(i64::MAX), limit).await?;
        let next = runs.last().copied().filter(|_| runs.len() == limit);
        let receipts =
            sql("SELECT id FROM receipts WHERE run IN (SELECT seq FROM {batch}) ORDER BY run DESC, registered_at DESC")
                .column("seq", runs)
                .all::<(ReceiptId,)>(session)
                .await?;
        let receipts: Vec<_> = receipts.into_iter().map(|(id,)| id).collect();
        let mut decisions = by_receipt(session, &receipts).await?;
        let wanted = |decision: &Decision| {
            (filter.with_corrected || decision.corrected_by.is_none())
                && filter.state.is_none_or(|state| state == decision.standing().state)
        };
        Ok(Page { items: receipts.iter().filter_map(|id| decisions.remove(id)).filter(wanted).collect(), next })
    }
}

/// The runs that may match. A state is only narrowed here, since [`Standing`] alone decides it.
async fn candidates(session: &mut Session, filter: &Filter, before: i64, limit: usize) -> Result<Vec<i64>, Error> {
    let (source, order) = match (&filter.asset, filter.state) {
        (Some(_), _) => ("dependencies d JOIN runs ON seq = d.run AND d.asset = $3", "d.run"),
        (_, Some(State::Stale | State::AtRisk)) => ("findings f JOIN runs ON seq = f.run", "f.run"),
        (_, Some(State::Superseded)) if !filter.with_corrected => ("supersessions s JOIN runs ON seq = s.run", "s.run"),
        _ => ("runs", "seq"),
    };
    // Only the conditions that are given are written, so that each can use its index.
    let conditions = [
        (filter.trace_id.is_some(), " AND trace_id = $4"),
        (filter.run_id.is_some(), " AND run_id = $5"),
        (filter.agent.is_some(), " AND agent = $6"),
        (filter.ended_from.is_some(), " AND ended_at >= $7"),
        (filter.ended_before.is_some(), " AND ended_at < $8"),
    ];
    let conditions: String =
        conditions.into_iter().filter_map(|(given, condition)| given.then_some(condition)).collect();
    let rows =
        sql(format!("SELECT DISTINCT {order} FROM {source} WHERE {order} < $1{conditions} ORDER BY 1 DESC LIMIT $2"))
            .bind(before)
            .bind(limit)
            .bind(filter.asset.as_ref().map(asset_key))
            .bind(filter.trace_id)
            .bind(filter.run_id.clone())
            .bind(filter.agent.clone())
            .bind(filter.ended_from)
            .bind(filter.ended_before)
            .all(session)
            .await?;
    Ok(rows.into_iter().map(|(run,)| run).collect())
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

async fn findings(session: &mut Session, runs: BTreeSet<i64>) -> Result<HashMap<i64, Vec<Finding>>, Error> {
    let rows = sql("SELECT run, campaign, settlement, assessment FROM verdicts WHERE run IN (SELECT seq FROM {batch})
                    ORDER BY campaign, severity DESC, revision DESC, basis")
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
