//! The first step: from the spans of one request to raw-free facts.

use std::collections::{BTreeMap, HashMap};

use glassbox_dbom::{SpanId, TraceId};

use crate::attributes::Attributes;
use crate::fact::{Fact, Role};
use crate::{Defect, Fragment, Settings, Span, profile};

/// What is kept of one request.
#[derive(Debug, Default)]
pub struct Reduced {
    /// One fragment for each trace.
    pub fragments: Vec<Fragment>,
    /// How many agent or tool spans had ids too malformed to place them in a run.
    pub unplaced: usize,
}

/// Reduces the spans of one request.
pub fn reduce<'a>(spans: impl IntoIterator<Item = Span<'a>>, settings: &Settings) -> Reduced {
    let mut traces = BTreeMap::<TraceId, Vec<Fact>>::new();
    let mut unplaced = 0;
    for span in spans {
        let fact = fact(&span);
        let whole = span.trace_id.is_some() && span.span_id.is_some();
        match span.trace_id {
            // A link without a parent leads to no agent.
            _ if !fact.is_activity() && (fact.parent.is_none() || !whole) => {}
            Some(trace) if whole => traces.entry(trace).or_default().push(fact),
            // Its run may still be found, and must not be sealed without it.
            Some(trace) => traces.entry(trace).or_default().push(fact.refused(Defect::MalformedId)),
            None => unplaced += 1,
        }
    }
    mark_ambiguous(&mut traces);
    let fragment = |(trace_id, facts)| Fragment { trace_id, settings: settings.clone(), facts: mark_duplicates(facts) };
    Reduced { fragments: traces.into_iter().map(fragment).collect(), unplaced }
}

fn fact(span: &Span) -> Fact {
    let (role, reads) = profile::read_span(span)
        .unwrap_or_else(|defect| (Role::Refused { defect, agent: profile::is_agent(span) }, Vec::new()));
    let run_id = Attributes(&span.attributes).name(profile::RUN_ID).required().ok();
    Fact { span: span.span_id.unwrap_or(SpanId([0; 8])), parent: span.parent_id, run_id, role, reads }
}

/// An exporter sends each span once, so two in one request are two calls that share an id.
fn mark_duplicates(mut facts: Vec<Fact>) -> Vec<Fact> {
    facts.sort_by_key(|fact| fact.span);
    facts.dedup_by(|copy, kept| {
        let same = copy.span == kept.span && (copy == kept || *kept == copy.refused(Defect::DuplicateSpan));
        if same && copy.is_activity() {
            *kept = copy.refused(Defect::DuplicateSpan);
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
