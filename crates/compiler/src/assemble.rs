//! The second step: from all the facts of a trace to its runs.
//!
//! A span belongs to the nearest agent span above it, or, while the way there is still missing, to
//! the run that it names. The result depends on the set of facts and not on their order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use glassbox_dbom::{Name, SpanId, TraceId, Unproven, Urn};

use crate::fact::{Agent, Fact, Read, Role};
use crate::{Defect, Fragment, Refusal, Settings};

/// A run lists the reads of every run below it, so depth multiplies the work.
pub(crate) const MAX_NESTING: usize = 32;

/// What a trace's facts amount to.
#[derive(Debug, Default)]
pub struct Assembly {
    /// The runs whose agent span has arrived.
    pub runs: Vec<Run>,
    /// The runs and lone spans that are refused.
    pub refusals: Vec<Refusal>,
    /// Work of runs whose agent span has not arrived: refused if it never does.
    pub unfinished: Vec<Refusal>,
}

/// A run with all that is known of it.
#[derive(Debug)]
pub struct Run {
    /// Its id.
    pub id: Name,
    /// Its trace.
    pub trace_id: TraceId,
    /// Its agent span.
    pub span_id: SpanId,
    /// Every span in or below it.
    pub spans: Vec<SpanId>,
    /// Grows with each new fact, so that of two receipts for one run the better informed is known.
    pub revision: usize,
    pub(crate) settings: Settings,
    pub(crate) agent: Agent,
    /// Its own activity, the agent span first.
    pub(crate) own: Vec<Fact>,
    /// The activity of the runs below it.
    pub(crate) inherited: Vec<Fact>,
    pub(crate) children: BTreeSet<Name>,
    /// Whether a run in or below it lacks counts, does not match them, or is refused.
    pub(crate) gaps: BTreeSet<Unproven>,
}

impl Run {
    /// The assets that it claims to have read, to be looked up in the catalog.
    pub fn assets(&self) -> impl Iterator<Item = Urn> {
        self.own.iter().chain(&self.inherited).flat_map(|fact| &fact.reads).flat_map(Read::assets)
    }

    /// This run, refused because another agent span already has its id.
    pub fn ambiguous(&self) -> Refusal {
        let (run_id, spans) = (Some(self.id.clone()), self.spans.clone());
        Refusal { trace_id: self.trace_id, span_id: self.span_id, run_id, defect: Defect::AmbiguousAgentSpan, spans }
    }
}

/// Finds the runs in the fragments of one trace.
pub fn assemble<'a>(trace_id: TraceId, fragments: impl IntoIterator<Item = &'a Fragment>) -> Assembly {
    let trace = Trace::new(trace_id, fragments);
    let mut assembly = Assembly::default();
    for &agent in trace.members.keys() {
        match trace.run(agent) {
            Ok(run) => assembly.runs.push(run),
            Err(refusal) => assembly.refusals.push(refusal),
        }
    }
    for fact in trace.nodes.values().map(|node| &node.fact).filter(|fact| !trace.placed.contains(&fact.span)) {
        match &fact.role {
            Role::Refused { defect, .. } => {
                assembly.refusals.push(trace.lone(fact, defect.clone()));
            }
            Role::Tool(_) => assembly.unfinished.push(trace.lone(fact, Defect::NeverFinished)),
            Role::Link | Role::Agent(_) => {}
        }
    }
    assembly
}

struct Node<'a> {
    fact: Fact,
    /// How many different accounts of this span have arrived.
    versions: usize,
    settings: &'a Settings,
}

struct Trace<'a> {
    id: TraceId,
    nodes: BTreeMap<SpanId, Node<'a>>,
    /// For each agent span, the spans of its run. A run that it called is there as its agent span.
    members: BTreeMap<SpanId, Vec<SpanId>>,
    placed: HashSet<SpanId>,
    claims: HashMap<Name, Vec<SpanId>>,
}

impl<'a> Trace<'a> {
    fn new(id: TraceId, fragments: impl IntoIterator<Item = &'a Fragment>) -> Self {
        let nodes = merge(fragments);
        let mut below = HashMap::<SpanId, Vec<SpanId>>::new();
        let mut claims = HashMap::<Name, Vec<SpanId>>::new();
        for Node { fact, .. } in nodes.values() {
            if let Some(parent) = fact.parent {
                below.entry(parent).or_default().push(fact.span);
            }
            if let Some(run_id) = fact.run_id.as_ref().filter(|_| fact.starts_run()) {
                claims.entry(run_id.clone()).or_default().push(fact.span);
            }
        }

        let mut members = BTreeMap::<SpanId, Vec<SpanId>>::new();
        let mut placed = HashSet::new();
        let mut adopt = |agent: SpanId, mut pending: Vec<SpanId>| {
            let run = members.entry(agent).or_default();
            while let Some(span) = pending.pop() {
                if placed.insert(span) {
                    run.push(span);
                    let inner = below.get(&span).filter(|_| !nodes[&span].fact.starts_run());
                    pending.extend(inner.into_iter().flatten());
                }
            }
        };
        for node in nodes.values().filter(|node| node.fact.starts_run()) {
            adopt(node.fact.span, below.get(&node.fact.span).cloned().unwrap_or_default());
        }
        for Node { fact, .. } in nodes.values() {
            let named = match &fact.role {
                Role::Agent(agent) => agent.parent_run_id.as_ref(),
                _ => fact.run_id.as_ref().filter(|_| !fact.starts_run()),
            };
            if let Some(agents) = named.and_then(|run_id| claims.get(run_id)) {
                adopt(agents[0], vec![fact.span]);
            }
        }
        placed.extend(members.keys());
        Self { id, nodes, members, placed, claims }
    }

    fn run(&self, span_id: SpanId) -> Result<Run, Refusal> {
        let Node { fact, settings, .. } = &self.nodes[&span_id];
        let refuse = |(at, defect)| {
            let spans = self.own(span_id).map(|fact| fact.span).collect();
            Refusal { trace_id: self.id, span_id: at, run_id: fact.run_id.clone(), defect, spans }
        };
        let (id, agent) = self.check(span_id).map_err(refuse)?;
        let runs = self.runs_from(span_id).map_err(refuse)?;

        let spans: Vec<_> = runs.iter().flat_map(|&run| self.own(run)).map(|fact| fact.span).collect();
        let nodes = spans.iter().map(|span| &self.nodes[span]);
        let activity = |run: &SpanId| self.own(*run).filter(|fact| fact.is_activity()).cloned();
        Ok(Run {
            id: id.clone(),
            trace_id: self.id,
            span_id,
            revision: nodes.filter(|node| node.fact.is_activity()).map(|node| node.versions).sum(),
            spans,
            settings: (*settings).clone(),
            agent: agent.clone(),
            own: activity(&span_id).collect(),
            inherited: runs[1..].iter().flat_map(activity).collect(),
            children: self.children(span_id).filter_map(|child| child.run_id.clone()).collect(),
            gaps: runs.iter().filter_map(|&run| self.gap(run)).collect(),
        })
    }

    /// The agent span, then the other spans of its run.
    fn own(&self, agent: SpanId) -> impl Iterator<Item = &Fact> {
        let members = self.members[&agent].iter().map(|span| &self.nodes[span].fact);
        [&self.nodes[&agent].fact].into_iter().chain(members.filter(|fact| !fact.starts_run()))
    }

    fn children(&self, agent: SpanId) -> impl Iterator<Item = &Fact> {
        self.members[&agent].iter().map(|span| &self.nodes[span].fact).filter(|fact| fact.starts_run())
    }

    /// This run and every run below it. The limit also ends a cycle.
    fn runs_from(&self, agent: SpanId) -> Result<Vec<SpanId>, (SpanId, Defect)> {
        let (mut runs, mut level) = (Vec::new(), vec![agent]);
        for _ in 0..MAX_NESTING {
            let next = level.iter().flat_map(|&run| self.children(run)).map(|child| child.span).collect();
            runs.append(&mut std::mem::replace(&mut level, next));
        }
        if level.is_empty() { Ok(runs) } else { Err((agent, Defect::NestedTooDeeply)) }
    }

    /// The run's id and agent, or else the span at fault.
    fn check(&self, span_id: SpanId) -> Result<(&Name, &Agent), (SpanId, Defect)> {
        for fact in self.own(span_id) {
            if let Role::Refused { defect, .. } = &fact.role {
                return Err((fact.span, defect.clone()));
            }
        }
        let Fact { run_id: Some(id), role: Role::Agent(agent), .. } = &self.nodes[&span_id].fact else {
            return Err((span_id, Defect::OutsideProfile));
        };
        if self.claims[id].len() > 1 {
            return Err((span_id, Defect::AmbiguousAgentSpan));
        }
        let inside = |fact: &Fact| {
            let ends =
                if let Role::Tool(tool) = &fact.role { Some([tool.during.start, tool.during.end]) } else { None };
            fact.reads.iter().map(|read| read.time).chain(ends.into_iter().flatten()).all(|at| agent.during.holds(at))
        };
        match self.own(span_id).find(|fact| !inside(fact)) {
            Some(fact) => Err((fact.span, Defect::rule("tool calls and evidence must lie within their agent span"))),
            None => Ok((id, agent)),
        }
    }

    fn gap(&self, span_id: SpanId) -> Option<Unproven> {
        use Unproven::{RunNotProvenWhole, SpanRefused, SpansMissing};
        let Ok((_, agent)) = self.check(span_id) else { return Some(SpanRefused) };
        let Some(counts) = agent.counts else { return Some(RunNotProvenWhole) };
        // A framework may record calls of its own, which the runtime does not count.
        let counted = |fact: &&Fact| matches!(&fact.role, Role::Tool(tool) if tool.input_digest.is_some());
        let seen = (self.own(span_id).filter(counted).count(), self.children(span_id).count());
        (seen != (counts.tool_calls, counts.child_runs)).then_some(SpansMissing)
    }

    fn lone(&self, fact: &Fact, defect: Defect) -> Refusal {
        Refusal { trace_id: self.id, span_id: fact.span, run_id: fact.run_id.clone(), defect, spans: vec![fact.span] }
    }
}

/// One account of each span. Redelivery repeats a fact; anything else is a conflict.
fn merge<'a>(fragments: impl IntoIterator<Item = &'a Fragment>) -> BTreeMap<SpanId, Node<'a>> {
    let mut accounts = BTreeMap::<SpanId, (Vec<&Fact>, &Settings)>::new();
    for fragment in fragments {
        for fact in &fragment.facts {
            let (versions, _) = accounts.entry(fact.span).or_insert((Vec::new(), &fragment.settings));
            // Three accounts prove a conflict, and more would only cost time.
            if versions.len() < 3 && !versions.contains(&fact) {
                versions.push(fact);
            }
        }
    }
    let node = |(versions, settings): (Vec<&Fact>, _)| {
        let fact = match versions[..] {
            [only] => only.clone(),
            // A span that was once sent twice is cleared by being sent properly.
            [sound, marked] | [marked, sound] if *marked == sound.refused(Defect::DuplicateSpan) => sound.clone(),
            _ => {
                versions.iter().find(|fact| fact.starts_run()).unwrap_or(&versions[0]).refused(Defect::ConflictingSpans)
            }
        };
        Node { fact, versions: versions.len(), settings }
    };
    accounts.into_iter().map(|(span, account)| (span, node(account))).collect()
}
