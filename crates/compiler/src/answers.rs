//! The calls that a replay must answer, and what was read inside each.
//!
//! A tool's result rests on what the tool read, so when that turns out to be wrong the recorded result
//! is wrong too. The receipt keeps the link, so that no replay is answered with such a result.

use std::collections::HashMap;
use std::iter::successors;

use glassbox_dbom::{Call, Callee, SpanId};

use crate::Run;
use crate::fact::Role;

/// Deeper than this, a read counts as the agent's own, and a replay must then be given it by name.
const MAX_DEPTH: usize = 64;

impl Run {
    /// `evidence` is the span that shows each read, in the receipt's order.
    pub(crate) fn answers(&self, evidence: impl Iterator<Item = SpanId>) -> Vec<Call> {
        let around = self.enclosing_calls();
        let outermost = |span| successors(Some(span), |span| around.get(span).copied()).take(MAX_DEPTH).last();
        let mut reads = HashMap::<_, Vec<usize>>::new();
        evidence.enumerate().for_each(|(position, span)| reads.entry(outermost(span)).or_default().push(position));

        let mut calls = Vec::new();
        for fact in self.steps.iter().map(|step| &step.fact).filter(|fact| !around.contains_key(&fact.span)) {
            let (kind, name, start, arguments, result) = match &fact.role {
                Role::Tool(it) => (Callee::Tool, &it.id, it.during.start, it.input_digest, it.output_digest),
                Role::Model(it) => (Callee::Model, &it.id, it.start, it.input_digest, it.output_digest),
                _ => continue,
            };
            let Some(arguments) = arguments else { continue };
            let reads = reads.remove(&Some(fact.span)).unwrap_or_default();
            calls.push(((start, fact.span), Call { kind, name: name.clone(), arguments, result, reads }));
        }
        calls.sort_by_key(|(order, _)| *order);
        calls.into_iter().map(|(_, call)| call).collect()
    }

    /// The nearest tool call around each span that has one, even from outside a sub-agent.
    fn enclosing_calls(&self) -> HashMap<SpanId, SpanId> {
        let (mut around, mut around_agent) = (HashMap::new(), None);
        for step in &self.steps[1..] {
            if step.fact.starts_run() {
                around_agent = step.call.or_else(|| around.get(&step.fact.parent?).copied());
            }
            around.extend(step.call.or(around_agent).map(|call| (step.fact.span, call)));
        }
        around
    }
}
