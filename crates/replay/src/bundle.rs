//! Bundles: how corrections meet a decision, and what its agent is then given.
//!
//! A bundle adds to its source receipt only the corrections. The recipe always comes from the
//! verified receipt, so a bundle cannot make a decision look safer than it was.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::receipt::EvidenceState;
use glassbox_dbom::{Claims, Digest, Name, Payload, Receipt, ReceiptId, content_id};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Obstacle;
use crate::script::{self, Line, Source};

/// How many names a message lists.
const LISTED: usize = 5;

content_id!(
    /// A bundle's id: the digest of its content.
    BundleId,
    "gbx:replay-bundle"
);

/// The replay of one decision.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    /// The decision.
    pub source: ReceiptId,
    /// The corrections: of a read by its evidence id, and of a call as `lookup#2`.
    pub substitutions: BTreeMap<Name, Substitution>,
    /// The evidence that the corrections stand for: what the finding names, and what may be the same data.
    pub matched: BTreeSet<Name>,
    /// Random. The bundle's id is public, and without this it would confirm a guess at the values.
    pub salt: Digest,
}

/// A value that the agent was given, and the one to give it in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Substitution {
    /// The digest of what the run was given, if it recorded one.
    pub original: Option<Digest>,
    /// The digest of the corrected value.
    pub corrected: Digest,
}

impl Bundle {
    /// The bundle that applies `corrections`, which must cover all that rests on `matched`. A correction
    /// of none keeps the recorded value.
    pub fn new(
        source: &Receipt,
        matched: &BTreeSet<Name>,
        corrections: &BTreeMap<String, Option<Digest>>,
        salt: Digest,
    ) -> Result<Self, Obstacle> {
        let (payload, claims) = (source.payload(), Claims::of(source.payload()));
        if matched.is_empty() && (payload.replay.prior_receipt_digest.is_some() || !claims.child_runs.is_empty()) {
            return Err(Obstacle::CauseUnlocated);
        }
        let (lines, matched) = (script::lines(payload, &claims), script::suspects(payload, &claims, matched));
        let wrong: Vec<_> = lines.iter().filter(|line| line.is_among(&matched)).collect();
        // A name stands for those of its lines that are wrong, or, if none is, for all of them.
        let mut by_key = by_name(lines.iter());
        by_key.extend(by_name(wrong.iter().copied()));
        by_key.extend(lines.iter().map(|line| (line.label.to_string(), vec![line])));

        let (mut substitutions, mut settled) = (BTreeMap::new(), BTreeSet::new());
        for (key, corrected) in corrections {
            let targets = by_key.get(key).ok_or_else(|| Obstacle::CorrectionUnused(list(&wrong, Line::name)))?;
            for target in targets {
                if !settled.insert(&target.label) || (corrected.is_some() && !target.repeats(targets[0])) {
                    let labels = list(targets, |line| line.label.to_string());
                    return Err(Obstacle::CorrectionAmbiguous(target.name(), labels));
                }
                let substitution =
                    |corrected| (target.label.clone(), Substitution { original: target.recorded, corrected });
                substitutions.extend(corrected.map(substitution));
            }
        }
        let key = |line: &Line| if by_key[&line.name()].len() > 1 { line.label.to_string() } else { line.name() };
        if let Some(line) = wrong.iter().find(|line| !settled.contains(&line.label)) {
            return Err(Obstacle::CorrectionMissing(key(line)));
        }
        // A call is answered only for the same arguments. A read has none, so a later one may be of another row now.
        let first = lines.iter().filter(|line| substitutions.contains_key(&line.label)).map(|line| line.position).min();
        let follows = |line: &&Line| line.is_recorded_read() && first.is_some_and(|first| line.position >= first);
        match lines.iter().filter(follows).find(|line| !settled.contains(&line.label)) {
            Some(line) => Err(Obstacle::ReadMayDepend(key(line))),
            None => Ok(Self { source: source.id(), substitutions, matched, salt }),
        }
    }

    /// The bundle's id.
    pub fn id(&self) -> BundleId {
        BundleId(Digest::of_record("glassbox.replay.bundle.v2", self))
    }

    /// What the agent is given to decide again, with `fetch` giving each value.
    pub fn request<E: From<Obstacle>>(
        &self,
        source: &Payload,
        mut fetch: impl FnMut(&Digest) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let claims = Claims::of(source);
        let input = fetch(&claims.input_digest.ok_or(Obstacle::InputUnrecorded)?)?;
        let (mut reads, mut calls) = (Vec::new(), Vec::new());
        for line in script::lines(source, &claims) {
            let corrected = self.substitutions.get(&line.label).map(|substitution| substitution.corrected);
            let value = corrected.or(line.recorded).map(|digest| fetch(&digest)).transpose()?;
            let (entries, mut entry) = match (&line.source, value) {
                (Source::Read { asset, field, .. }, Some(value)) => {
                    (&mut reads, json!({"id": line.label, "asset": asset, "field": field, "value": value}))
                }
                (Source::Read { evidence, .. }, None) if evidence.state == EvidenceState::Observed => {
                    return Err(Obstacle::EvidenceUnrecorded(line.name()).into());
                }
                // A declared or inferred dependency has no value to give back.
                (Source::Read { .. }, None) => continue,
                (Source::Call { call, .. }, result) => {
                    let mut entry = json!({"kind": call.kind, "name": call.name, "arguments": call.arguments});
                    if let Some(result) = result {
                        entry["result"] = result;
                    }
                    (&mut calls, entry)
                }
            };
            if corrected.is_some() {
                entry["corrected"] = true.into();
            }
            entries.push(entry);
        }
        let agent = &source.agent.id;
        Ok(json!({"protocol": "glassbox.replay.v1", "agent": agent, "input": input, "evidence": reads, "calls": calls}))
    }
}

fn by_name<'a, 'b>(lines: impl Iterator<Item = &'a Line<'b>>) -> HashMap<String, Vec<&'a Line<'b>>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    lines.for_each(|line| groups.entry(line.name()).or_default().push(line));
    groups
}

fn list<'a>(lines: &[&Line<'a>], name: impl Fn(&Line<'a>) -> String) -> String {
    let names: BTreeSet<_> = lines.iter().map(|line| name(line)).collect();
    let more = (names.len() > LISTED).then(|| "…".to_owned());
    let names: Vec<_> = names.into_iter().take(LISTED).chain(more).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
