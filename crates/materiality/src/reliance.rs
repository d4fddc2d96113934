//! What a receipt read, asset by asset. This is what the dependency index stores.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::receipt::{Evidence, EvidenceRole, EvidenceState};
use glassbox_dbom::{Claims, Digest, FieldPath, Name, Payload, Stamp, Urn};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One receipt's reads of one asset: all that a verdict on a change to that asset needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reliance {
    /// The reads.
    pub reads: Vec<Read>,
    /// Whether the reads name every field that was read.
    pub complete: bool,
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
}

impl Reliance {
    /// Everything that a receipt relies on. Agents, models, skills and tools are assets too.
    pub fn index(payload: &Payload, claims: &Claims) -> BTreeMap<Urn, Self> {
        let components = (payload.models.iter().chain(&payload.skills).chain([&payload.agent]))
            .map(|component| (&component.id, &component.datahub_urn))
            .chain(payload.tools.iter().map(|tool| (&tool.id, &tool.datahub_urn)))
            .filter_map(|(id, urn)| {
                let (state, role) = (EvidenceState::Observed, EvidenceRole::Reference);
                let at = Some(payload.run.started_at.instant());
                Some((urn.as_ref()?.parse().ok()?, Read { id: id.clone(), field: None, state, role, at }))
            });

        let mut index = BTreeMap::<Urn, Self>::new();
        for (asset, read) in payload.evidence.iter().flat_map(Read::of).chain(components) {
            index.entry(asset).or_default().reads.push(read);
        }
        for (asset, reliance) in &mut index {
            reliance.complete = claims.complete_field_lineage.contains(asset);
            reliance.corrected_for.clone_from(&claims.corrected_for);
        }
        index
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
        let at = evidence.observed_at.as_ref().map(Stamp::instant);
        let read =
            |field| Self { id: evidence.evidence_id.clone(), field, state: evidence.state, role: evidence.role, at };
        assets.into_iter().map(|(asset, field)| (asset, read(field))).collect()
    }
}
