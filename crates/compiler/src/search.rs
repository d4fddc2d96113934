//! Finding the part of a long trace that new spans bear on, without reading the rest.
//!
//! A fragment is indexed under [`Key`]s. From each new span a [`Search`] goes up to every agent span
//! above it, and from those down to all of their spans. So the work for a request is in proportion to
//! the runs that it completes or corrects, however many others the trace holds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use glassbox_dbom::{Digest, Name, SpanId, TraceId};

use crate::Fragment;
use crate::fact::{Fact, Role};

/// A question that some fragments of a trace answer.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    /// The trace.
    pub trace_id: TraceId,
    relation: Relation,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize)]
enum Relation {
    Is(SpanId),
    ChildOf(SpanId),
    Starts(Name),
    NamesRun(Name),
    AgentUnder(SpanId, Name),
    TaskUnder(SpanId, Name),
}

impl Key {
    /// Its short form in an index. Two that collide cost only a fragment read in vain.
    pub fn number(&self) -> i64 {
        let digest = Digest::of(serde_json::to_vec(&self.relation).expect("a relation is plain data"));
        i64::from_be_bytes(std::array::from_fn(|index| digest.0[index]))
    }
}

impl Fragment {
    /// The keys under which it must be found.
    pub fn keys(&self) -> HashSet<Key> {
        let relations = self.facts.iter().flat_map(|fact| relations(fact));
        relations.map(|relation| Key { trace_id: self.trace_id, relation }).collect()
    }
}

fn relations(fact: &Fact) -> impl Iterator<Item = Relation> {
    let beside = fact.parent.and_then(|parent| match &fact.role {
        Role::Agent(agent) if !agent.is_pinned() => Some(Relation::AgentUnder(parent, agent.id.clone())),
        Role::Task { name, .. } => Some(Relation::TaskUnder(parent, name.clone())),
        _ => None,
    });
    let starts = fact.run_id.clone().filter(|_| fact.starts_run()).map(Relation::Starts);
    let names = fact.named_run().cloned().map(Relation::NamesRun);
    [Some(Relation::Is(fact.span)), fact.parent.map(Relation::ChildOf), starts, names, beside].into_iter().flatten()
}

/// A search that is fed fragments until it wants no more.
#[derive(Default)]
pub struct Search {
    known: HashMap<Key, Vec<Arc<Fact>>>,
    asked: HashSet<Key>,
    /// Facts that answer a key, and have not been followed from.
    pending: Vec<(Key, Arc<Fact>)>,
}

impl Search {
    /// Starts from the spans of `fragment`.
    pub fn start_from(&mut self, fragment: &Fragment) {
        self.add(fragment);
        let start =
            |fact: &Arc<Fact>| (Key { trace_id: fragment.trace_id, relation: Relation::Is(fact.span) }, fact.clone());
        self.pending.extend(fragment.facts.iter().map(start));
    }

    /// Takes in a fragment that was found.
    pub fn add(&mut self, fragment: &Fragment) {
        for fact in &fragment.facts {
            for key in relations(fact).map(|relation| Key { trace_id: fragment.trace_id, relation }) {
                if self.asked.contains(&key) {
                    self.pending.push((key, fact.clone()));
                } else {
                    self.known.entry(key).or_default().push(fact.clone());
                }
            }
        }
    }

    /// The keys whose fragments are needed next. No key is given twice.
    pub fn wanted(&mut self) -> Vec<Key> {
        let mut wanted = Vec::new();
        while let Some((Key { trace_id, relation: reached_by }, fact)) = self.pending.pop() {
            for key in onward(&fact, &reached_by).map(|relation| Key { trace_id, relation }) {
                if self.asked.insert(key.clone()) {
                    let answers = self.known.remove(&key).unwrap_or_default();
                    self.pending.extend(answers.into_iter().map(|fact| (key.clone(), fact)));
                    wanted.push(key);
                }
            }
        }
        wanted
    }
}

/// Where to go from a fact: always up, and down only from within a run.
fn onward(fact: &Fact, reached_by: &Relation) -> impl Iterator<Item = Relation> {
    use Relation::{AgentUnder, ChildOf, Is, NamesRun, Starts, TaskUnder};
    let in_run = fact.starts_run() || matches!(reached_by, ChildOf(_) | NamesRun(_) | TaskUnder(..));
    let converse = relations(fact).flat_map(|relation| match relation {
        Is(span) => [Some(Is(span)), None],
        ChildOf(parent) => [Some(Is(parent)), None],
        Starts(run) => [Some(Starts(run.clone())), Some(NamesRun(run))],
        NamesRun(run) => [Some(Starts(run)), None],
        AgentUnder(parent, name) => [Some(TaskUnder(parent, name)), None],
        TaskUnder(parent, name) => [Some(AgentUnder(parent, name)), None],
    });
    converse.flatten().chain(in_run.then_some(ChildOf(fact.span)))
}
