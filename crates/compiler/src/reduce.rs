//! The first step: from the spans of one request to raw-free facts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glassbox_dbom::{Name, SpanId, TraceId};

use crate::attributes::Attributes;
use crate::fact::{Declared, Fact, Read, Role};
use crate::{Config, Defect, Fragment, Settings, Span, database, dialect, profile};

/// What is kept of one request.
#[derive(Debug, Default)]
pub struct Reduced {
    /// One fragment for each trace.
    pub fragments: Vec<Fragment>,
    /// How many agent or tool spans had ids too malformed to place them in a run.
    pub unplaced: usize,
}

/// Reduces the spans of one request.
pub fn reduce<'a>(spans: impl IntoIterator<Item = Span<'a>>, settings: &Settings, config: &Config) -> Reduced {
    let mut traces = BTreeMap::<TraceId, Vec<Fact>>::new();
    let mut unplaced = 0;
    for span in spans {
        let fact = fact(&span, config);
        let whole = span.trace_id.is_some() && span.span_id.is_some();
        match span.trace_id {
            // Such a span is in no run, and leads to none.
            _ if !fact.is_activity() && (fact.parent.is_none() || !whole) => {}
            Some(trace) if whole => traces.entry(trace).or_default().push(fact),
            // Its run may still be found, and must not be sealed without it.
            Some(trace) => traces.entry(trace).or_default().push(fact.refused(Defect::MalformedId)),
            None => unplaced += 1,
        }
    }
    mark_ambiguous(&mut traces);
    let fragment = |(trace_id, facts)| {
        let facts = mark_duplicates(facts).into_iter().map(Arc::new).collect();
        Fragment { trace_id, sent_as: None, settings: settings.clone(), facts }
    };
    Reduced { fragments: traces.into_iter().map(fragment).collect(), unplaced }
}

fn fact(span: &Span, config: &Config) -> Fact {
    let (attributes, id) = (Attributes(&span.attributes), span.span_id.unwrap_or(SpanId([0; 8])));
    let (role, reads) = read(span, config)
        .unwrap_or_else(|defect| (Role::Refused { defect, agent: profile::is_agent(span) }, Vec::new()));
    let run_id = match &role {
        // No framework gives a run an id that lasts, so its agent span's is used.
        Role::Agent(agent) if !agent.is_pinned() => span.trace_id.map(|trace| Name::new(format!("{trace}-{id}"))),
        _ => attributes.name(profile::RUN_ID).required().ok(),
    };
    let declared = match &role {
        Role::Agent(agent) => config.agent(&agent.id).cloned().map(Declared::Agent),
        Role::Model(model) => config.model(&model.id).map(|pins| Declared::Model(pins.clone().into())),
        Role::Query(_) => config.database(attributes).cloned().map(Declared::Database),
        _ => None,
    };
    let longest = matches!(role, Role::Agent(_) | Role::Tool(_) | Role::Model(_)).then(|| attributes.longest());
    let dropped = span.dropped_attributes || span.dropped_events;
    Fact { span: id, parent: span.parent_id, run_id, role, reads, dropped, longest, declared }
}

/// What a span is to its run, by the first convention that knows it, and what it read.
fn read(span: &Span, config: &Config) -> Result<(Role, Vec<Read>), Defect> {
    let mut role = if profile::binds(span) { profile::role(span)? } else { None };
    if role.is_none() {
        role = dialect::role(span, config)?;
    }
    // A query that is the root of its trace can be in no run, so it is not parsed.
    let query = || span.parent_id.and_then(|_| database::query(span)).map(|query| Role::Query(query.into()));
    Ok((role.or_else(query).unwrap_or(Role::Link), profile::evidence(span)?))
}

/// A runtime sends each span once, so two in one request are two calls that share an id.
/// Outside the profile, an exact copy is taken for a redelivery that a collector has batched.
fn mark_duplicates(mut facts: Vec<Fact>) -> Vec<Fact> {
    facts.sort_by_key(|fact| fact.span);
    facts.dedup_by(|copy, kept| {
        if copy.span != kept.span {
            return false;
        }
        let marked = copy.refused(Defect::DuplicateSpan);
        let same = copy.shown() == kept.shown() || marked.shown() == kept.shown();
        if same && copy.is_pinned() {
            *kept = marked;
        }
        same
    });
    facts
}

/// Of two traces that claim one run in one request, neither came first.
fn mark_ambiguous(traces: &mut BTreeMap<TraceId, Vec<Fact>>) {
    let mut claimants = HashMap::new();
    for (trace, facts) in &*traces {
        for fact in facts.iter().filter(|fact| matches!(fact.role, Role::Agent(_))) {
            let (first, contested) = claimants.entry(fact.run_id.clone()).or_insert((*trace, false));
            *contested |= first != trace;
        }
    }
    for fact in traces.values_mut().flatten().filter(|fact| matches!(fact.role, Role::Agent(_))) {
        if claimants[&fact.run_id].1 {
            *fact = fact.refused(Defect::AmbiguousAgentSpan);
        }
    }
}
