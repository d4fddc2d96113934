//! Bundles, and the rules for which decisions may be replayed at all.
//!
//! A bundle adds to its source receipt only the corrections. The recipe always comes from the
//! verified receipt, so a bundle cannot make a decision look safer than it was.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::receipt::{Eligibility, Evidence, EvidenceState, RunStatus};
use glassbox_dbom::{Claims, Digest, Name, Payload, Receipt, ReceiptId, Unproven, Urn};
use glassbox_dbom::{content_id, value_digest};
use glassbox_materiality::Read;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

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
    /// The corrections, by evidence id.
    pub substitutions: BTreeMap<Name, Substitution>,
}

/// A value that was read, and the one to use in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Substitution {
    /// The digest of what the run read, if it recorded one.
    pub original: Option<Digest>,
    /// The digest of the corrected value.
    pub corrected: Digest,
}

/// A decision that a campaign holds.
#[derive(Debug, Clone, Copy)]
pub struct Held<'a> {
    /// Its current receipt, verified.
    pub receipt: &'a Receipt,
    /// All that is unproven about it, including what came to light after it was signed.
    pub unproven: &'a BTreeSet<Unproven>,

    /// The evidence that the finding names.
    pub matched: &'a BTreeSet<Name>,
}

/// Why a decision will not be replayed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Obstacle {
    #[error("its receipt is not trusted: {0}")]
    ReceiptUntrusted(String),
    #[error("its receipt is {0}")]
    NotEligible(String),
    #[error("its run did not finish")]
    RunUnfinished,
    #[error("its provenance is unproven: {0}")]
    Unproven(Unproven),
    #[error("its input was not recorded")]
    InputUnrecorded,
    #[error("a value that it read was not recorded, and no correction is given for it")]
    EvidenceUnrecorded,
    #[error("the corrections have no entry for its run")]
    NoCorrections,
    #[error("no corrected value is given for {0}")]
    CorrectionMissing(String),
    #[error("a correction names neither a field that it read of the changed asset nor one of its evidence ids")]
    CorrectionUnused,
    #[error("it read different values of {0}, or they are corrected twice; give each once, by its evidence id")]
    CorrectionAmbiguous(String),
    #[error("{0}")]
    ValueUnavailable(String),
}

impl Held<'_> {
    /// Whether a decision may be run again. What is not known to be safe is not.
    pub fn check(receipt: &Receipt, unproven: &BTreeSet<Unproven>) -> Result<(), Obstacle> {
        let payload = receipt.payload();
        let blocks = |gap: &&Unproven| {
            gap.hides_activity()
                || matches!(gap, Unproven::PinsMissing | Unproven::DigestMissing | Unproven::UnresolvedDependency)
        };
        if payload.replay.eligibility != Eligibility::Eligible {
            Err(Obstacle::NotEligible(format!("{}: {}", payload.replay.eligibility, payload.replay.reason)))
        } else if matches!(payload.run.status, RunStatus::Failed | RunStatus::Cancelled) {
            Err(Obstacle::RunUnfinished)
        } else if let Some(gap) = unproven.iter().find(blocks) {
            Err(Obstacle::Unproven(*gap))
        } else {
            Ok(())
        }
    }

    /// The bundle that applies `values`, which must cover all that the finding names.
    pub fn bundle(&self, values: &Map<String, Value>) -> Result<Bundle, Obstacle> {
        Self::check(self.receipt, self.unproven)?;
        let payload = self.receipt.payload();
        let named = payload.evidence.iter().filter(|evidence| self.matched.contains(&evidence.evidence_id));
        let changed: BTreeSet<Urn> = named.flat_map(Read::of).map(|(asset, _)| asset).collect();
        // A hold by name is about no asset, so any field will do.
        let field = |evidence: &Evidence| {
            let of_changed =
                Read::of(evidence).into_iter().filter(|(asset, _)| changed.is_empty() || changed.contains(asset));
            of_changed.filter_map(|(_, read)| read.field).next_back().map(|field| field.to_string())
        };
        let mut by_key = HashMap::<String, Vec<&Evidence>>::new();
        for evidence in &payload.evidence {
            for key in field(evidence).filter(|field| *field != id(evidence)).into_iter().chain([id(evidence)]) {
                by_key.entry(key).or_default().push(evidence);
            }
        }

        let mut substitutions = BTreeMap::new();
        for (key, value) in values {
            let targets = by_key.get(key).ok_or(Obstacle::CorrectionUnused)?;
            let substitution = Substitution { original: original(targets[0]), corrected: value_digest(value) };
            for target in targets {
                let same_value =
                    targets.len() == 1 || original(target).is_some_and(|d| Some(d) == substitution.original);
                if substitutions.insert(target.evidence_id.clone(), substitution).is_some() || !same_value {
                    return Err(Obstacle::CorrectionAmbiguous(key.clone()));
                }
            }
        }
        let uncorrected = |item: &&Evidence| {
            self.matched.contains(&item.evidence_id) && !substitutions.contains_key(&item.evidence_id)
        };
        if let Some(evidence) = payload.evidence.iter().find(uncorrected) {
            let wanted = field(evidence).unwrap_or_else(|| id(evidence));
            return Err(Obstacle::CorrectionMissing(wanted));
        }
        Ok(Bundle { source: self.receipt.id(), substitutions })
    }
}

impl Bundle {
    /// The bundle's id.
    pub fn id(&self) -> BundleId {
        BundleId(Digest::of_record("glassbox.replay.bundle.v2", self))
    }

    /// What the agent is given to decide again: its input and its reads, with `fetch` giving each value.
    pub fn request(
        &self,
        source: &Payload,
        mut fetch: impl FnMut(&Digest) -> Result<Value, Obstacle>,
    ) -> Result<Value, Obstacle> {
        let input = fetch(&Claims::of(source).input_digest.ok_or(Obstacle::InputUnrecorded)?)?;
        let mut reads = Vec::new();
        for evidence in &source.evidence {
            let corrected = self.substitutions.get(&evidence.evidence_id).map(|substitution| substitution.corrected);
            let value = match corrected.or_else(|| original(evidence)) {
                Some(digest) => fetch(&digest)?,
                None if evidence.state == EvidenceState::Observed => {
                    return Err(Obstacle::EvidenceUnrecorded);
                }
                // A declared or inferred dependency has no value to give back.
                None => continue,
            };
            let (asset, read) = Read::of(evidence).into_iter().max_by_key(|(_, read)| read.field.is_some()).unzip();
            let field = read.and_then(|read| read.field);
            reads.push(json!({"id": evidence.evidence_id, "asset": asset, "field": field, "value": value}));
        }
        Ok(json!({"protocol": "glassbox.replay.v1", "agent": source.agent.id, "input": input, "evidence": reads}))
    }
}

fn id(evidence: &Evidence) -> String {
    evidence.evidence_id.to_string()
}

fn original(evidence: &Evidence) -> Option<Digest> {
    evidence.representation_digest.map(|digest| digest.value)
}
