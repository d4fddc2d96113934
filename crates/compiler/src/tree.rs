//! Which span belongs to which run.
//!
//! A span belongs to the nearest agent span above it, or, while the way there is still missing, to
//! the run that it names. The result depends on the set of facts and not on their order.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glassbox_dbom::{Name, SpanId};

use crate::fact::{Agent, Counts, Fact, Interval, Role, Tool};
use crate::{Defect, Fragment, Settings};

/// One account of a span.
pub(crate) struct Node<'a> {
    pub fact: Arc<Fact>,
    /// How many different accounts have arrived.
    pub versions: usize,
    pub settings: &'a Settings,
}

/// Where a span is in its run.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// The run's agent span.
    pub agent: SpanId,
    /// The nearest tool call above it, within the run.
    pub call: Option<SpanId>,
}

pub(crate) struct Tree<'a> {
    pub nodes: BTreeMap<SpanId, Node<'a>>,
    /// For each agent span, the spans of its run. A run that it called is there as its agent span.
    pub members: BTreeMap<SpanId, Vec<SpanId>>,
    pub places: HashMap<SpanId, Place>,
    /// The agent spans that claim each run id.
    pub claims: HashMap<Name, Vec<SpanId>>,
    /// For each agent span, how many of the spans that its runtime counts have arrived.
    pub arrived: HashMap<SpanId, Counts>,
}

impl<'a> Tree<'a> {
    pub fn new(fragments: impl IntoIterator<Item = &'a Fragment>) -> Self {
        let nodes = merge(fragments);
        let facts = || nodes.values().map(|node| &*node.fact);
        let (mut members, mut claims) = (BTreeMap::new(), HashMap::<Name, Vec<SpanId>>::new());
        for fact in facts().filter(|fact| fact.starts_run()) {
            members.insert(fact.span, Vec::new());
            if let Some(run_id) = &fact.run_id {
                claims.entry(run_id.clone()).or_default().push(fact.span);
            }
        }

        let below = children(&nodes);
        let below = |span| below.get(&span).into_iter().flatten().copied();
        let by_parent = members.keys().flat_map(|&agent| below(agent).map(move |span| (agent, span)));
        let by_name = facts().filter_map(|fact| Some((claims.get(fact.named_run()?)?[0], fact.span)));
        let mut places = HashMap::new();
        for (agent, top) in by_parent.chain(by_name).collect::<Vec<_>>() {
            let mut pending = vec![(top, None)];
            while let Some((span, call)) = pending.pop() {
                if places.contains_key(&span) {
                    continue;
                }
                places.insert(span, Place { agent, call });
                members.entry(agent).or_default().push(span);
                let fact = &nodes[&span].fact;
                if !fact.starts_run() {
                    let call = fact.tool().map(|_| span).or(call);
                    pending.extend(below(span).map(|child| (child, call)));
                }
            }
        }
        let mut tree = Self { nodes, members, places, claims, arrived: HashMap::new() };
        tree.arrived = tree.count();
        tree
    }

    pub fn fact(&self, span: SpanId) -> &Arc<Fact> {
        &self.nodes[&span].fact
    }

    /// The agent span, then the other spans of its run.
    pub fn own(&self, agent: SpanId) -> impl Iterator<Item = &Arc<Fact>> {
        let members = self.members[&agent].iter().map(|&span| self.fact(span));
        [self.fact(agent)].into_iter().chain(members.filter(|fact| !fact.starts_run()))
    }

    /// The agent spans of the runs that this one called.
    pub fn called(&self, agent: SpanId) -> impl Iterator<Item = &Arc<Fact>> {
        self.members[&agent].iter().map(|&span| self.fact(span)).filter(|fact| fact.starts_run())
    }

    /// A runtime counts its own spans, even below an agent span of the framework, and none of the framework's.
    fn count(&self) -> HashMap<SpanId, Counts> {
        let on_agent = |span| Counts { evidence_events: Some(self.fact(span).reads.len()), ..Counts::default() };
        let mut arrived: HashMap<_, _> = self.members.keys().map(|&agent| (agent, on_agent(agent))).collect();
        for (&span, place) in &self.places {
            let fact = self.fact(span);
            let foreign = self.fact(place.agent).agent().is_some_and(|agent| !agent.is_pinned());
            let named = fact.named_run().and_then(|run_id| self.claims.get(run_id)).filter(|_| foreign);
            let counts = arrived.entry(named.map_or(place.agent, |agents| agents[0])).or_default();
            if fact.starts_run() {
                counts.child_runs += usize::from(fact.agent().is_none_or(Agent::is_pinned));
            } else {
                counts.tool_calls += usize::from(fact.tool().is_some_and(Tool::is_pinned));
                *counts.evidence_events.get_or_insert(0) += fact.reads.len();
            }
        }
        arrived
    }
}

/// The children of each span. A task counts as a child of the agent span beside it that it is the work of.
fn children(nodes: &BTreeMap<SpanId, Node>) -> HashMap<SpanId, Vec<SpanId>> {
    let mut agents = BTreeMap::<(SpanId, &Name, u64), (SpanId, Interval)>::new();
    for Node { fact, .. } in nodes.values() {
        if let Some((parent, agent)) = fact.parent.zip(fact.agent().filter(|agent| !agent.is_pinned())) {
            agents.insert((parent, &agent.id, agent.during.start), (fact.span, agent.during));
        }
    }
    let mut children = HashMap::<SpanId, Vec<SpanId>>::new();
    for Node { fact, .. } in nodes.values() {
        let Some(mut parent) = fact.parent else { continue };
        if let Role::Task { name, during } = &fact.role
            && let Some((_, (agent, around))) =
                agents.range((parent, name, 0)..=(parent, name, during.start)).next_back()
            && around.encloses(*during)
        {
            parent = *agent;
        }
        children.entry(parent).or_default().push(fact.span);
    }
    children
}

/// One account of each span. Redelivery repeats a fact; anything else is a conflict.
fn merge<'a>(fragments: impl IntoIterator<Item = &'a Fragment>) -> BTreeMap<SpanId, Node<'a>> {
    let mut accounts = BTreeMap::<SpanId, (Vec<&Arc<Fact>>, &Settings)>::new();
    for fragment in fragments {
        for fact in &fragment.facts {
            let (versions, _) = accounts.entry(fact.span).or_insert((Vec::new(), &fragment.settings));
            // Three accounts prove a conflict, and more would only cost time.
            if versions.len() < 3 && !versions.iter().any(|known| known.shown() == fact.shown()) {
                versions.push(fact);
            }
        }
    }
    let node = |(versions, settings): (Vec<&Arc<Fact>>, _)| {
        let fact = match versions[..] {
            [only] => only.clone(),
            [kept, other] | [other, kept] if stands_for(kept, other) => kept.clone(),
            _ => {
                let first = versions.iter().find(|fact| fact.starts_run()).unwrap_or(&versions[0]);
                first.refused(Defect::ConflictingSpans).into()
            }
        };
        Node { fact, versions: versions.len(), settings }
    };
    accounts.into_iter().map(|(span, account)| (span, node(account))).collect()
}

/// Whether two different accounts are of the same span, and `kept` is the one to go by.
fn stands_for(kept: &Fact, other: &Fact) -> bool {
    match kept.role {
        Role::Expired { fingerprint, .. } => fingerprint == other.fingerprint(),
        // A span that was once sent twice is cleared by being sent properly.
        _ => kept.refused(Defect::DuplicateSpan).shown() == other.shown(),
    }
}
