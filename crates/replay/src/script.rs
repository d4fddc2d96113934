//! What an agent was given as it decided: the results of its calls, and what it read outside them.
//!
//! These are the only things that a replay supplies, and so the only things that can be corrected.
//! What a tool read reaches the agent through the tool's result.

use std::collections::{BTreeSet, HashMap, HashSet};

use glassbox_dbom::receipt::{Evidence, EvidenceRole, EvidenceState};
use glassbox_dbom::{Call, Claims, Digest, FieldPath, Name, Payload, Urn};
use glassbox_materiality::{Influence, Read};

/// One thing that the agent was given.
#[derive(Debug)]
pub(crate) struct Line<'a> {
    /// Names it alone: an evidence id, or `lookup#2` for the second call of `lookup`.
    pub label: Name,
    /// The digest of the value, if that was recorded.
    pub recorded: Option<Digest>,
    /// No read before this position in the evidence can have depended on it.
    pub position: usize,
    pub source: Source<'a>,
}

#[derive(Debug)]
pub(crate) enum Source<'a> {
    Read { evidence: &'a Evidence, asset: Option<Urn>, field: Option<FieldPath> },
    Call { call: &'a Call, evidence: Vec<&'a Evidence> },
}

/// The reads in order, then the calls in order.
pub(crate) fn lines<'a>(payload: &'a Payload, claims: &'a Claims) -> Vec<Line<'a>> {
    let inside: HashSet<_> = claims.calls.iter().flat_map(|call| &call.reads).collect();
    let outside = payload.evidence.iter().enumerate().filter(|(position, _)| !inside.contains(position));
    let reads = outside.map(|(position, evidence)| {
        let (asset, read) = Read::of(evidence).into_iter().max_by_key(|(_, read)| read.field.is_some()).unzip();
        Line {
            label: evidence.evidence_id.clone(),
            recorded: evidence.representation_digest.map(|digest| digest.value),
            position,
            source: Source::Read { evidence, asset, field: read.and_then(|read| read.field) },
        }
    });
    let mut counts = HashMap::<&Name, usize>::new();
    let calls = claims.calls.iter().map(|call| {
        let count = counts.entry(&call.name).and_modify(|count| *count += 1).or_insert(1);
        let evidence = call.reads.iter().filter_map(|&position| payload.evidence.get(position)).collect();
        let label = Name::new(format!("{}#{count}", call.name));
        let position = call.reads.iter().copied().min().unwrap_or_default();
        Line { label, recorded: call.result, position, source: Source::Call { call, evidence } }
    });
    reads.chain(calls).collect()
}

/// `matched`, and the evidence that may be of the same data. A finding names only its strongest reads,
/// and a recovery answers for all of them.
pub(crate) fn suspects(payload: &Payload, claims: &Claims, matched: &BTreeSet<Name>) -> BTreeSet<Name> {
    let mut suspects = matched.clone();
    for reliance in Influence::of(payload, claims).assets.values() {
        let named: Vec<_> = reliance.reads.iter().filter(|read| matched.contains(&read.id)).collect();
        // A verdict on a constraint leaves out the plain reads beside it.
        let binding = named.iter().any(|read| matches!(read.role, EvidenceRole::Constraint | EvidenceRole::Policy));
        let fields: HashSet<_> = named.iter().map(|read| read.field.as_ref()).collect();
        let is_other_data = |read: &Read| {
            let apart = |field: &FieldPath| read.field.as_ref().is_some_and(|own| !own.overlaps(field));
            let all_apart = fields.iter().all(|field| field.is_some_and(apart));
            reliance.complete && !binding && read.state == EvidenceState::Observed && all_apart
        };
        let same_data = reliance.reads.iter().filter(|read| !named.is_empty() && !is_other_data(read));
        suspects.extend(same_data.map(|read| read.id.clone()));
    }
    suspects
}

impl Line<'_> {
    /// Whether it is a value that the agent read by itself.
    pub fn is_recorded_read(&self) -> bool {
        matches!(self.source, Source::Read { .. }) && self.recorded.is_some()
    }

    /// What people call it, and others like it: its field, its tool or its model.
    pub fn name(&self) -> String {
        match &self.source {
            Source::Read { field: Some(field), .. } => field.to_string(),
            Source::Read { .. } => self.label.to_string(),
            Source::Call { call, .. } => call.name.to_string(),
        }
    }

    /// The evidence that it rests on.
    pub fn evidence(&self) -> &[&Evidence] {
        match &self.source {
            Source::Read { evidence, .. } => std::slice::from_ref(evidence),
            Source::Call { evidence, .. } => evidence,
        }
    }

    /// Whether a finding names it, what it read, or the tool or model that gave it.
    pub fn is_among(&self, matched: &BTreeSet<Name>) -> bool {
        matches!(self.source, Source::Call { call, .. } if matched.contains(&call.name))
            || self.evidence().iter().any(|evidence| matched.contains(&evidence.evidence_id))
    }

    /// Whether one corrected value can stand for both.
    pub fn repeats(&self, other: &Self) -> bool {
        let same_question = match (&self.source, &other.source) {
            (Source::Read { asset: ours, .. }, Source::Read { asset: theirs, .. }) => ours == theirs,
            (Source::Call { call: ours, .. }, Source::Call { call: theirs, .. }) => ours.arguments == theirs.arguments,
            _ => false,
        };
        self.label == other.label || (same_question && self.recorded.is_some() && self.recorded == other.recorded)
    }
}
