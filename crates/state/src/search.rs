//! Listing decisions. The narrowest filter picks the index that is walked, and the others are checked on the way.

use std::collections::HashMap;

use glassbox_dbom::{Name, ReceiptId, TraceId, Urn};
use glassbox_materiality::{CampaignId, State};
use jiff::Timestamp;

use crate::findings::SEVERITIES;
use crate::receipts::asset_key;
use crate::sql::{Session, sql};
use crate::{Decision, Error, Store, decisions};

/// Which decisions to list. Every member that is given must match.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "each is named for what it matches")]
pub struct Filter {
    pub trace_id: Option<TraceId>,
    pub run_id: Option<Name>,
    pub agent: Option<Name>,
    pub asset: Option<Urn>,
    /// Those against which this campaign has a finding, settled or not.
    pub campaign: Option<CampaignId>,
    pub state: Option<State>,
    /// Only those that are held.
    pub quarantined: bool,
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

impl Store {
    /// The decisions of up to `limit` runs that come after the cursor `after`.
    pub async fn search(&self, filter: &Filter, after: Option<i64>, limit: usize) -> Result<Page, Error> {
        let session = &mut self.pool.reader().await?;
        let mut runs = candidates(session, filter, after, limit.saturating_add(1)).await?;
        let more = runs.len() > limit;
        runs.truncate(limit);
        let mut receipts =
            sql("SELECT run, id FROM receipts WHERE run IN (SELECT seq FROM {batch}) ORDER BY registered_at DESC")
                .column("seq", runs.iter().copied())
                .all::<(i64, ReceiptId)>(session)
                .await?;
        let places: HashMap<_, _> = runs.iter().copied().zip(0_usize..).collect();
        receipts.sort_by_key(|(run, _)| places.get(run));
        let receipts: Vec<_> = receipts.into_iter().map(|(_, id)| id).collect();
        let mut decisions = decisions::by_receipt(session, &receipts).await?;
        // The indexes only narrow the search. The facts decide.
        let wanted = |decision: &Decision| {
            (filter.with_corrected || decision.corrected_by.is_none())
                && filter.state.is_none_or(|state| state == decision.standing().state)
        };
        let items = receipts.iter().filter_map(|id| decisions.remove(id)).filter(wanted).collect();
        Ok(Page { items, next: runs.last().copied().filter(|_| more) })
    }
}

async fn candidates(
    session: &mut Session,
    filter: &Filter,
    after: Option<i64>,
    limit: usize,
) -> Result<Vec<i64>, Error> {
    let rows = sql(statement(filter, after.is_some()))
        .bind(after.unwrap_or(i64::MAX))
        .bind(limit)
        .bind(filter.asset.as_ref().map(asset_key))
        .bind(filter.trace_id)
        .bind(filter.run_id.clone())
        .bind(filter.agent.clone())
        .bind(filter.ended_from)
        .bind(filter.ended_before)
        .bind(filter.campaign)
        .all(session)
        .await?;
    Ok(rows.into_iter().map(|(run,)| run).collect())
}

fn statement(filter: &Filter, resumed: bool) -> String {
    let conditions = conditions(filter);
    let walks = walks(filter);
    if walks.is_empty() {
        let cursor =
            if resumed { "(ended_at, seq) < ((SELECT ended_at FROM runs WHERE seq = $1), $1)" } else { "true" };
        return format!("SELECT seq FROM runs WHERE {cursor}{conditions} ORDER BY ended_at DESC, seq DESC LIMIT $2");
    }
    let walk = |(source, run): &(String, &str)| {
        let walk = format!("SELECT DISTINCT {run} FROM {source} AND {run} < $1{conditions} ORDER BY 1 DESC LIMIT $2");
        format!("SELECT * FROM ({walk}) AS walk")
    };
    format!("{} ORDER BY 1 DESC LIMIT $2", walks.iter().map(walk).collect::<Vec<_>>().join(" UNION "))
}

const CAMPAIGN: &str = "campaign = (SELECT seq FROM campaigns WHERE id = $9)";

/// The indexes that between them hold every match, each with its column of runs. None for the index of times.
fn walks(filter: &Filter) -> Vec<(String, &'static str)> {
    let runs = |condition: &str| (format!("runs WHERE {condition}"), "seq");
    let beside =
        |table: &str, condition: &str| (format!("{table} w JOIN runs ON seq = w.run WHERE {condition}"), "w.run");
    let held = |severity: usize| beside("standings", &format!("w.severity = {severity}"));
    match (filter.state, filter.state.and_then(severity)) {
        _ if filter.trace_id.is_some() || filter.run_id.is_some() => vec![runs("true")],
        _ if filter.campaign.is_some() => vec![beside("findings", CAMPAIGN)],
        (Some(State::Unknown), Some(severity)) if !filter.quarantined => {
            vec![held(severity), runs("blind = 1"), runs("run_id IN (SELECT run_id FROM refusals)")]
        }
        (_, Some(severity)) => vec![held(severity)],
        _ if filter.quarantined => (0..SEVERITIES.len()).map(held).collect(),
        (Some(State::Superseded), _) if !filter.with_corrected => vec![beside("supersessions", "true")],
        _ if filter.ended_from.is_some() || filter.ended_before.is_some() => Vec::new(),
        _ if filter.asset.is_some() => vec![beside("dependencies", "w.asset = $3")],
        _ => vec![runs("true")],
    }
}

/// Only the conditions that are given are written, so that each can use its index.
fn conditions(filter: &Filter) -> String {
    let has =
        |table: &str, condition: &str| format!("EXISTS (SELECT 1 FROM {table} WHERE run = runs.seq AND {condition})");
    let (held, replayed) = (has("standings", "severity IS NOT NULL"), has("supersessions", "true"));
    let state = filter.state.and_then(|state| match (state, severity(state)) {
        (State::Unaffected, _) => Some(format!("blind = 0 AND NOT {held} AND NOT {replayed}")),
        (State::Unknown, _) => Some(format!(
            "(blind = 1 OR {held} OR EXISTS (SELECT 1 FROM refusals WHERE refusals.run_id = runs.run_id))
             AND NOT {} AND NOT {replayed}",
            has("standings", "severity > 0")
        )),
        (_, Some(severity)) => Some(has("standings", &format!("severity = {severity}"))),
        (_, None) => (!filter.with_corrected).then_some(replayed),
    });
    let conditions = [
        filter.asset.as_ref().map(|_| has("dependencies", "asset = $3")),
        filter.trace_id.map(|_| "trace_id = $4".to_owned()),
        filter.run_id.as_ref().map(|_| "run_id = $5".to_owned()),
        filter.agent.as_ref().map(|_| "agent = $6".to_owned()),
        filter.ended_from.map(|_| "ended_at >= $7".to_owned()),
        filter.ended_before.map(|_| "ended_at < $8".to_owned()),
        filter.campaign.map(|_| has("verdicts", CAMPAIGN)),
        filter.quarantined.then_some(held),
        state,
    ];
    conditions.into_iter().flatten().fold(String::new(), |all, condition| all + " AND " + &condition)
}

fn severity(state: State) -> Option<usize> {
    SEVERITIES.iter().position(|severity| *severity == state)
}
