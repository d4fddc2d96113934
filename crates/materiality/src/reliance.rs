//! What a receipt read, asset by asset. This is what the dependency index stores.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::receipt::{Evidence, EvidenceRole, EvidenceState};
use glassbox_dbom::{Claims, Digest, FieldPath, Name, Payload, Stamp, Urn};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Everything that one receipt rests on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Influence {
    /// Its reads, by asset.
    pub assets: BTreeMap<Urn, Reliance>,
    /// The evidence that names no asset, or whose state is unknown.
    pub unresolved: BTreeSet<Name>,
}

/// One receipt's reads of one asset: all that a verdict on a change to that asset needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reliance {
    /// The reads.
    pub reads: Vec<Read>,
    /// Whether the reads name every field that was read.
    pub complete: bool,
    /// Whether the receipt also has evidence that is unresolved, and so might be of any field.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub beside_unresolved: bool,
    /// When the decision stops mattering, if its agent has a lifetime.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// The campaigns that a replay has already corrected these reads for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub corrected_for: BTreeSet<Digest>,
}

/// One read of an asset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Read {
    /// The evidence, or the component, in the receipt.
    pub id: Name,
    /// The field, if the receipt names one.
    pub field: Option<FieldPath>,
    /// How surely it is known.
    pub state: EvidenceState,
    /// What it was read for.
    pub role: EvidenceRole,
    /// When it was read, if that is known.
    pub at: Option<Timestamp>,
    /// The digest of what was read, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

impl Influence {
    /// What a receipt rests on. Agents, models, skills and tools are assets too.
    pub fn of(payload: &Payload, claims: &Claims) -> Self {
        let run = &payload.run;
        let components = (payload.models.iter().chain(&payload.skills).chain([&payload.agent]))
            .map(|component| (&component.id, &component.datahub_urn))
            .chain(payload.tools.iter().map(|tool| (&tool.id, &tool.datahub_urn)))
            .filter_map(|(id, urn)| Some((urn.as_ref()?.parse().ok()?, Read::whole(id, run.started_at.instant()))));

        let mut assets = BTreeMap::<Urn, Reliance>::new();
        let mut unresolved = BTreeSet::new();
        for evidence in &payload.evidence {
            let reads = Read::of(evidence);
            if reads.is_empty() || evidence.state == EvidenceState::Unknown {
                unresolved.insert(evidence.evidence_id.clone());
            }
            for (asset, read) in reads {
                assets.entry(asset).or_default().reads.push(read);
            }
        }
        components.for_each(|(asset, read)| assets.entry(asset).or_default().reads.push(read));

        for (asset, reliance) in &mut assets {
            reliance.complete = claims.complete_field_lineage.contains(asset);
            reliance.beside_unresolved = !unresolved.is_empty();
            reliance.expires_at = expiry(payload, claims);
            reliance.corrected_for.clone_from(&claims.corrected_for);
        }
        Self { assets, unresolved }
    }
}

impl Reliance {
    /// How a decision that was made at `ended_at` relies on itself, for holds that name it or its agent.
    pub fn on_itself(run_id: &Name, ended_at: Timestamp, corrected_for: BTreeSet<Digest>) -> Self {
        Self { reads: vec![Read::whole(run_id, ended_at)], corrected_for, ..Self::default() }
    }

    /// How a decision relies on a run that it called. The run's reads are among its own, so none are listed here.
    pub fn on_callee(payload: &Payload, claims: &Claims) -> Self {
        Self { expires_at: expiry(payload, claims), corrected_for: claims.corrected_for.clone(), ..Self::default() }
    }

    /// The latest read, or none if the time of some read is unknown.
    pub fn until(&self) -> Option<Timestamp> {
        self.since().and(self.reads.iter().filter_map(|read| read.at).max())
    }

    /// The earliest read, or none if the time of some read is unknown.
    pub fn since(&self) -> Option<Timestamp> {
        self.reads.iter().map(|read| read.at).min().flatten()
    }
}

impl Read {
    /// The assets that one piece of evidence names. Should its two URNs disagree, both count.
    pub fn of(evidence: &Evidence) -> Vec<(Urn, Self)> {
        let mut assets = BTreeMap::<Urn, Option<FieldPath>>::new();
        for urn in [&evidence.datahub_urn, &evidence.schema_field_urn].into_iter().flatten() {
            let Ok(urn) = urn.parse::<Urn>() else { continue };
            let (asset, field) = urn.as_field().map_or((urn, None), |(dataset, field)| (dataset, Some(field)));
            let known = assets.entry(asset).or_default();
            *known = field.or(known.take());
        }
        let read = |field| Self {
            id: evidence.evidence_id.clone(),
            field,
            state: evidence.state,
            role: evidence.role,
            at: evidence.observed_at.as_ref().map(Stamp::instant),
            digest: evidence.representation_digest.map(|digest| digest.value),
        };
        assets.into_iter().map(|(asset, field)| (asset, read(field))).collect()
    }

    fn whole(id: &Name, at: Timestamp) -> Self {
        let (state, role) = (EvidenceState::Observed, EvidenceRole::Reference);
        Self { id: id.clone(), field: None, state, role, at: Some(at), digest: None }
    }
}

fn expiry(payload: &Payload, claims: &Claims) -> Option<Timestamp> {
    payload.run.time().checked_add(SignedDuration::from_secs(claims.lifetime_seconds?.into())).ok()
}
