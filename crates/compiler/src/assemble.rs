//! The second step: from the facts of traces to their runs, and to refusals.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use glassbox_dbom::{Name, SpanId, TraceId, Unproven};

use crate::fact::{Agent, Declared, Fact, Role};
use crate::run::Step;
use crate::tree::Tree;
use crate::{Defect, Fragment, Refusal, Run};

/// A run lists the reads of every run below it, so depth multiplies the work.
pub(crate) const MAX_NESTING: usize = 32;

/// What some fragments amount to.
#[derive(Debug, Default)]
pub struct Assembly {
    /// The runs whose agent span has arrived.
    pub runs: Vec<Run>,
    /// The runs and lone spans that are refused.
    pub refusals: Vec<Refusal>,
    /// Work of runs whose agent span has not arrived: refused if it never does.
    pub unfinished: Vec<Refusal>,
}

/// Finds the runs in fragments of any number of traces. Of two that declare a span differently, the first counts.
pub fn assemble<'a>(fragments: impl IntoIterator<Item = &'a Fragment>) -> Assembly {
    let mut traces = BTreeMap::<TraceId, Vec<&Fragment>>::new();
    for fragment in fragments {
        traces.entry(fragment.trace_id).or_default().push(fragment);
    }
    let mut assembly = Assembly::default();
    for (staged_under, fragments) in traces {
        let id = fragments[0].sent_as.unwrap_or(staged_under);
        let trace = Trace { id, staged_under, tree: Tree::new(fragments) };
        for &agent in trace.tree.members.keys() {
            match trace.run(agent) {
                Ok(run) => assembly.runs.extend(run),
                Err(refusal) => assembly.refusals.push(refusal),
            }
        }
        trace.report_lone_spans(&mut assembly);
    }
    assembly
}

impl Assembly {
    /// Only the runs and refusals that have a span in `fresh`. The rest of a long trace is left alone.
    #[must_use]
    pub fn touching<'a>(mut self, fresh: impl IntoIterator<Item = &'a Fragment>) -> Self {
        let spans: HashSet<_> =
            fresh.into_iter().flat_map(|it| it.span_ids().map(|span| (it.trace_id, span))).collect();
        let touched = |trace: TraceId, members: &[SpanId]| members.iter().any(|span| spans.contains(&(trace, *span)));
        self.runs.retain(|run| touched(run.staged_under, &run.spans));
        self.refusals.retain(|refusal| touched(refusal.staged_under, &refusal.spans));
        self.unfinished.retain(|refusal| touched(refusal.staged_under, &refusal.spans));
        self
    }
}

struct Trace<'a> {
    id: TraceId,
    staged_under: TraceId,
    tree: Tree<'a>,
}

/// The span at fault, and its fault.
type Fault = (SpanId, Defect);

impl Trace<'_> {
    /// The run of an agent span, or none if it has expired and nothing has come since.
    #[allow(clippy::result_large_err, reason = "a run is larger still")]
    fn run(&self, span_id: SpanId) -> Result<Option<Run>, Refusal> {
        let (tree, fact) = (&self.tree, self.tree.fact(span_id));
        let refusal = |(at, defect), spans| Refusal {
            trace_id: self.id,
            staged_under: self.staged_under,
            span_id: at,
            run_id: fact.run_id.clone(),
            defect,
            spans,
        };
        let refuse = |fault| refusal(fault, tree.own(span_id).map(|fact| fact.span).collect());
        let runs = self.runs_from(span_id).map_err(refuse)?;
        let facts = || runs.iter().flat_map(|&run| tree.own(run));
        if fact.is_expired() {
            let late: Vec<_> = facts().filter(|fact| !fact.is_expired()).map(|fact| fact.span).collect();
            return if late.is_empty() { Ok(None) } else { Err(refusal((span_id, Defect::AfterExpiry), late)) };
        }
        let (id, agent) = self.check(span_id).map_err(refuse)?;

        let dropped = !agent.is_pinned() && facts().any(|fact| fact.dropped);
        let gaps = runs.iter().filter_map(|&run| self.gap(run));
        Ok(Some(Run {
            id: id.clone(),
            trace_id: self.id,
            staged_under: self.staged_under,
            span_id,
            spans: facts().map(|fact| fact.span).collect(),
            revision: facts().map(|fact| tree.nodes[&fact.span].versions).sum(),
            settings: tree.nodes[&span_id].settings.clone(),
            agent: agent.clone(),
            steps: Run::without_echoes(runs.iter().flat_map(|&run| self.steps(run, id)).collect()),
            children: tree.called(span_id).filter_map(|child| child.run_id.clone()).collect(),
            gaps: gaps.chain(dropped.then_some(Unproven::DataDropped)).collect(),
        }))
    }

    /// The spans of the run that `agent` starts, as the run called `whole` sees them.
    fn steps(&self, agent: SpanId, whole: &Name) -> impl Iterator<Item = Step> {
        let start = self.tree.fact(agent);
        let config = if let Some(Declared::Agent(config)) = &start.declared { config.clone() } else { Arc::default() };
        self.tree.own(agent).map(move |fact| Step {
            fact: fact.clone(),
            agent: start.agent().map(|agent| agent.id.clone()),
            config: config.clone(),
            call: self.tree.places.get(&fact.span).and_then(|place| place.call),
            own: [start, fact].iter().any(|fact| fact.run_id.as_ref() == Some(whole)),
        })
    }

    /// This run and every run below it. The limit also ends a cycle.
    fn runs_from(&self, agent: SpanId) -> Result<Vec<SpanId>, Fault> {
        let (mut runs, mut level) = (Vec::new(), vec![agent]);
        for _ in 0..MAX_NESTING {
            let next = level.iter().flat_map(|&run| self.tree.called(run)).map(|child| child.span).collect();
            runs.append(&mut std::mem::replace(&mut level, next));
        }
        if level.is_empty() { Ok(runs) } else { Err((agent, Defect::NestedTooDeeply)) }
    }

    /// The run's id and agent, unless one of its spans is at fault.
    fn check(&self, span_id: SpanId) -> Result<(&Name, &Agent), Fault> {
        for fact in self.tree.own(span_id) {
            if let Role::Refused { defect, .. } = &fact.role {
                return Err((fact.span, defect.clone()));
            }
        }
        let Fact { run_id: Some(id), role: Role::Agent(agent), .. } = &**self.tree.fact(span_id) else {
            return Err((span_id, Defect::AfterExpiry));
        };
        if self.tree.claims[id].len() > 1 {
            return Err((span_id, Defect::AmbiguousAgentSpan));
        }
        // Only a runtime's spans share one clock.
        let inside = |fact: &Fact| {
            fact.reads.iter().all(|read| agent.during.holds(read.time))
                && fact.tool().is_none_or(|tool| !tool.is_pinned() || agent.during.encloses(tool.during))
        };
        match self.tree.own(span_id).find(|fact| agent.is_pinned() && !inside(fact)) {
            Some(fact) => Err((fact.span, Defect::rule("tool calls and evidence must lie within their agent span"))),
            None => Ok((id, agent)),
        }
    }

    fn gap(&self, span_id: SpanId) -> Option<Unproven> {
        use Unproven::{RunNotProvenWhole, SpanRefused, SpansMissing};
        if self.tree.own(span_id).any(|fact| fact.is_expired()) {
            return Some(SpansMissing);
        }
        let Ok((_, agent)) = self.check(span_id) else { return Some(SpanRefused) };
        let Some(counts) = agent.counts else { return Some(RunNotProvenWhole) };
        (!counts.are_met_by(self.tree.arrived[&span_id])).then_some(SpansMissing)
    }

    fn report_lone_spans(&self, assembly: &mut Assembly) {
        let facts = self.tree.nodes.values().map(|node| &node.fact);
        let mut overflow = None::<Refusal>;
        for fact in facts.filter(|fact| !fact.starts_run() && !self.tree.places.contains_key(&fact.span)) {
            let (trace_id, staged_under, span_id, run_id) =
                (self.id, self.staged_under, fact.span, fact.run_id.clone());
            let lone = |defect| Refusal { trace_id, staged_under, span_id, run_id, defect, spans: vec![span_id] };
            match (&fact.role, &mut overflow) {
                // There may be any number of these, and one record says it all.
                (Role::Refused { defect: Defect::TraceTooLong(_), .. }, Some(first)) => first.spans.push(span_id),
                (Role::Refused { defect: defect @ Defect::TraceTooLong(_), .. }, None) => {
                    overflow = Some(lone(defect.clone()));
                }
                (Role::Refused { defect, .. }, _) => assembly.refusals.push(lone(defect.clone())),
                _ if fact.is_activity() => assembly.unfinished.push(lone(Defect::NeverFinished)),
                _ => {}
            }
        }
        assembly.refusals.extend(overflow);
    }
}
