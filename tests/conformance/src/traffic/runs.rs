//! Receipts against what really happened: all that the spans show, no more, and the rest as unproven.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, ensure};
use glassbox_dbom::receipt::{ActionStatus, Effect, Eligibility, RunStatus};
use glassbox_dbom::{Claims, Payload, Receipt, SpanId, Unproven, Urn};
use serde::Deserialize;

use crate::tally::same;

type Tables = BTreeMap<String, BTreeSet<String>>;

#[derive(Deserialize)]
pub struct ExpectedRun {
    agent: String,
    parent: Option<String>,
    /// Given for a framework's runs, whose reads are known by column.
    agent_span_id: Option<SpanId>,
    succeeded: Option<bool>,
    tool_calls: Vec<Call>,
    reads: Tables,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    effect: Option<Effect>,
    span_id: Option<SpanId>,
    span_status_error: Option<bool>,
    sql: Option<String>,
    #[serde(default)]
    db_span_is_child_of_tool: bool,
    #[serde(default)]
    wildcard: bool,
    #[serde(default)]
    reads: Tables,
    #[serde(default)]
    writes: Tables,
}

pub fn check(receipts: &[Receipt], expected: &[ExpectedRun], length_limit: Option<usize>) -> anyhow::Result<()> {
    let payloads: Vec<_> = receipts.iter().map(Receipt::payload).collect();
    let agents: Vec<_> = payloads.iter().map(|payload| payload.agent.id.as_str()).collect();
    same("runs", &agents, &expected.iter().map(|run| &*run.agent).collect())?;
    for (payload, run) in payloads.iter().zip(expected) {
        let called = || payloads.iter().zip(expected).filter(|(_, other)| other.parent.as_ref() == Some(&run.agent));
        let children = called().map(|(child, _)| child.run.run_id.clone()).collect();
        same("child runs", &Claims::of(payload).child_runs, &children)
            .and_then(|()| check_calls(payload, run))
            .and_then(|()| check_reads(payload, &run.with_sub_agents(expected), length_limit))
            .with_context(|| run.agent.clone())?;
    }
    Ok(())
}

fn check_calls(payload: &Payload, run: &ExpectedRun) -> anyhow::Result<()> {
    let tools: Vec<_> = payload.actions.iter().map(|action| action.tool_id.as_str()).collect();
    same("tool calls", &tools, &run.tool_calls.iter().map(|call| &*call.tool).collect())?;
    for (action, call) in payload.actions.iter().zip(&run.tool_calls) {
        same("effect", &action.effect, &call.effect.unwrap_or(Effect::UnknownEffect))?;
        same("failure", &(action.status == ActionStatus::Failed), &call.span_status_error.unwrap_or_default())?;
        ensure!(
            call.span_id.is_none_or(|id| action.action_id.as_str().ends_with(&id.to_string())),
            "calls are out of order"
        );
    }
    same("success", &(payload.run.status == RunStatus::Succeeded), &run.succeeded.unwrap_or(true))?;
    ensure!(
        run.agent_span_id.is_none_or(|id| payload.run.run_id.as_str().ends_with(&id.to_string())),
        "wrong agent span"
    );
    Ok(())
}

/// `runs` are the receipt's own and every one below it.
fn check_reads(payload: &Payload, runs: &[&ExpectedRun], length_limit: Option<usize>) -> anyhow::Result<()> {
    let (claims, ours) = (Claims::of(payload), reads_of(payload));
    let calls = || runs.iter().flat_map(|run| &run.tool_calls);
    let happened = union(runs.iter().map(|run| &run.reads));
    if calls().any(|call| call.effect == Some(Effect::Irreversible)) {
        same("eligibility", &payload.replay.eligibility, &Eligibility::Unreplayable)?;
    }
    if runs[0].agent_span_id.is_none() {
        return same("reads", &ours, &happened);
    }

    let whole = |sql: &String| length_limit.is_none_or(|limit| sql.chars().count() < limit);
    let (shown, hidden): (Vec<_>, Vec<_>) = calls()
        .filter(|call| call.sql.is_some())
        .partition(|call| call.db_span_is_child_of_tool && call.sql.iter().all(whole));
    ensure!(
        within(&union(shown.iter().map(|call| &call.reads)), &ours),
        "a read that the spans show is missing: {ours:?}"
    );
    ensure!(within(&ours, &happened), "a read is invented: {ours:?}");
    same("unresolved reads", &claims.unproven.contains(&Unproven::UnresolvedDependency), &!hidden.is_empty())?;

    let open = |table: &&String| shown.iter().any(|call| call.wildcard && call.reads.contains_key(*table));
    let complete = happened.keys().filter(|table| hidden.is_empty() && !open(table)).cloned().collect();
    same("complete lineage", &claims.complete_field_lineage.iter().map(table).collect::<BTreeSet<_>>(), &complete)?;
    let written = union(shown.iter().map(|call| &call.writes)).into_keys().collect();
    same("writes", &claims.written_urns.iter().map(table).collect::<BTreeSet<_>>(), &written)?;
    ensure!(claims.unproven.contains(&Unproven::RunNotProvenWhole), "a run without counts is called whole");
    ensure!(payload.replay.eligibility != Eligibility::Eligible, "a run without digests is called replayable");
    Ok(())
}

impl ExpectedRun {
    fn with_sub_agents<'a>(&'a self, all: &'a [Self]) -> Vec<&'a Self> {
        let called = all.iter().filter(|other| other.parent.as_ref() == Some(&self.agent) && other.agent != self.agent);
        [self].into_iter().chain(called.flat_map(|child| child.with_sub_agents(all))).collect()
    }
}

fn reads_of(payload: &Payload) -> Tables {
    let urn = |text: &Option<String>| text.as_ref()?.parse::<Urn>().ok();
    let mut tables = Tables::new();
    for item in &payload.evidence {
        let Some(dataset) = urn(&item.datahub_urn) else { continue };
        let column = urn(&item.schema_field_urn).and_then(|field| field.as_field()).map(|(_, path)| path.to_string());
        tables.entry(table(&dataset)).or_default().extend(column);
    }
    tables
}

fn table(dataset: &Urn) -> String {
    dataset.label().trim_start_matches("shop.").to_owned()
}

fn union<'a>(parts: impl Iterator<Item = &'a Tables>) -> Tables {
    let mut all = Tables::new();
    for (table, columns) in parts.flatten() {
        all.entry(table.clone()).or_default().extend(columns.iter().cloned());
    }
    all
}

fn within(part: &Tables, whole: &Tables) -> bool {
    part.iter().all(|(table, columns)| whole.get(table).is_some_and(|all| columns.is_subset(all)))
}
