//! Listing decisions. The narrowest filter picks the index that is walked, and the others are checked on the way.
//!
//! The checks are scalar subqueries, which neither engine turns into a join, so the plan never depends on a guess at
//! how many rows match. A page looks at a bounded number of runs, so its cost does not grow with the database.

use std::collections::HashMap;

use glassbox_dbom::{Name, ReceiptId, TraceId, Urn};
use glassbox_materiality::{CampaignId, State};
use jiff::Timestamp;

use crate::findings::SEVERITIES;
use crate::receipts::asset_key;
use crate::sql::{Session, sql};
use crate::{Decision, Error, Store, decisions};

/// How many runs one page may look at.
const BUDGET: usize = 10_000;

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
        let (runs, next) = candidates(session, filter, after, limit).await?;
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
        Ok(Page { items, next })
    }
}

/// The runs of one page, and the cursor that follows them.
async fn candidates(
    session: &mut Session,
    filter: &Filter,
    after: Option<i64>,
    limit: usize,
) -> Result<(Vec<i64>, Option<i64>), Error> {
    let bound = |statement: String| {
        sql(statement)
            .bind(after.unwrap_or(i64::MAX))
            .bind(limit.saturating_add(1))
            .bind(filter.asset.as_ref().map(asset_key))
            .bind(filter.trace_id)
            .bind(filter.run_id.clone())
            .bind(filter.agent.clone())
            .bind(filter.ended_from)
            .bind(filter.ended_before)
            .bind(filter.campaign)
    };
    let budget = BUDGET.max(limit.saturating_add(1));
    let (walk, order) = walk(filter, after.is_some(), budget);
    let matches = format!("(SELECT count(*) FROM runs WHERE seq = walk.run AND {}) > 0", checks(filter));
    let walk = format!("SELECT run FROM ({walk} ORDER BY {order} LIMIT {budget}) AS walk");

    let rows = bound(format!("{walk} WHERE {matches} ORDER BY {order} LIMIT $2")).all(session).await?;
    let mut runs: Vec<i64> = rows.into_iter().map(|(run,)| run).collect();
    if runs.len() > limit {
        runs.truncate(limit);
        let next = runs.last().copied();
        return Ok((runs, next));
    }
    let last_seen = bound(format!("{walk} ORDER BY {order} LIMIT 1 OFFSET {}", budget - 1)).first(session).await?;
    Ok((runs, last_seen.map(|(run,)| run)))
}

const CAMPAIGN: &str = "campaign = (SELECT seq FROM campaigns WHERE id = $9)";

/// A query for the runs after the cursor that may match, and the order in which its indexes give them.
fn walk(filter: &Filter, resumed: bool, budget: usize) -> (String, &'static str) {
    let runs = |condition: &str| format!("SELECT seq AS run FROM runs WHERE {condition} AND seq < $1");
    let index =
        |table: &str, condition: &str| format!("SELECT DISTINCT run FROM {table} WHERE {condition} AND run < $1");
    let held = |severity: usize| index("standings", &format!("severity = {severity}"));
    let union = |walks: [String; 3]| {
        walks.map(|walk| format!("SELECT run FROM ({walk} ORDER BY run DESC LIMIT {budget}) AS part")).join(" UNION ")
    };
    let walk = match (filter.state, filter.state.and_then(severity)) {
        _ if filter.run_id.is_some() => runs("run_id = $5"),
        _ if filter.trace_id.is_some() => runs("trace_id = $4"),
        _ if filter.campaign.is_some() => index("findings", CAMPAIGN),
        (Some(State::Unknown), Some(severity)) if !filter.quarantined => {
            union([held(severity), runs("blind = 1"), runs("run_id IN (SELECT run_id FROM refusals)")])
        }
        (_, Some(severity)) => held(severity),
        _ if filter.quarantined => union(std::array::from_fn(held)),
        (Some(State::Superseded), _) if !filter.with_corrected => index("supersessions", "true"),
        _ if filter.ended_from.is_some() || filter.ended_before.is_some() => {
            let cursor =
                resumed.then(|| "(ended_at, seq) < ((SELECT ended_at FROM runs WHERE seq = $1), $1)".to_owned());
            let period = all(period(filter).into_iter().chain([cursor]));
            return (format!("SELECT seq AS run, ended_at FROM runs WHERE {period}"), "ended_at DESC, run DESC");
        }
        _ if filter.asset.is_some() => index("dependencies", "asset = $3"),
        _ if filter.agent.is_some() => runs("agent = $6"),
        _ => runs("true"),
    };
    (walk, "run DESC")
}

/// The filter, as a condition on one row of `runs`.
fn checks(filter: &Filter) -> String {
    let has = |table: &str, condition: &str| {
        format!("(SELECT count(*) FROM {table} WHERE run = runs.seq AND {condition}) > 0")
    };
    let (held, replayed) = (has("standings", "severity IS NOT NULL"), has("supersessions", "true"));
    let state = filter.state.and_then(|state| match (state, severity(state)) {
        (State::Unaffected, _) => Some(format!("blind = 0 AND NOT {held} AND NOT {replayed}")),
        (State::Unknown, _) => Some(format!(
            "NOT {} AND NOT {replayed} AND (blind = 1 OR {held}
            OR (SELECT count(*) FROM refusals WHERE refusals.run_id = runs.run_id) > 0)",
            has("standings", "severity > 0")
        )),
        (_, Some(severity)) => Some(has("standings", &format!("severity = {severity}"))),
        (_, None) => (!filter.with_corrected).then_some(replayed),
    });
    all(period(filter).into_iter().chain([
        filter.asset.as_ref().map(|_| has("dependencies", "asset = $3")),
        filter.trace_id.map(|_| "trace_id = $4".to_owned()),
        filter.agent.as_ref().map(|_| "agent = $6".to_owned()),
        filter.campaign.map(|_| has("verdicts", CAMPAIGN)),
        filter.quarantined.then_some(held),
        state,
    ]))
}

fn period(filter: &Filter) -> [Option<String>; 2] {
    [filter.ended_from.map(|_| "ended_at >= $7".to_owned()), filter.ended_before.map(|_| "ended_at < $8".to_owned())]
}

fn all(conditions: impl Iterator<Item = Option<String>>) -> String {
    conditions.flatten().fold("true".to_owned(), |all, condition| all + " AND " + &condition)
}

fn severity(state: State) -> Option<usize> {
    SEVERITIES.iter().position(|severity| *severity == state)
}
