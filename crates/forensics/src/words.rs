//! Codes in plain words, for every face that people read.

use glassbox_dbom::{Unproven, Urn};
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_materiality::{Change, ChangeKind, Reason, State};

use crate::Status;

/// What a state says of a decision.
fn state(state: State) -> &'static str {
    match state {
        State::Unaffected => "Nothing that it rested on is known to have changed.",
        State::Unknown => "It cannot be told what it rested on.",
        State::AtRisk => "Something that it may have rested on has changed.",
        State::Stale => "Something that it was seen to read has changed.",
        State::Superseded => "Another receipt has replaced it.",
    }
}

/// Why a decision is as it is: its worst open finding, or else what its state means.
pub fn standing(status: &Status) -> String {
    let worst = status.findings.iter().filter(|it| it.open && it.state == status.state).max_by_key(|it| it.reason_code);
    match worst {
        None => state(status.state).to_owned(),
        Some(it) if it.reason_code == Reason::DecisionHeldByName => "It was held outright.".to_owned(),
        Some(it) => format!("{}: {}; {}.", asset(&it.asset), it.change, reason(it.reason_code)),
    }
}

/// Why a rule held or spared a decision, as a clause.
pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::ReceiptAlreadySuperseded => "it had already been replaced",
        Reason::ChangedAssetNotInResolvedInfluenceSet => "it did not read the asset",
        Reason::CorrectedByReplay => "it was replayed with the corrected value",
        Reason::DecisionOutlivedItsLifetime => "it no longer mattered by then",
        Reason::OwnershipChangeRoutingOnly => "only the owners changed",
        Reason::DescriptionFormattingNonMaterial => "only a description changed",
        Reason::MatchedPostChangeSnapshot => "it saw the new definition",
        Reason::ReadAfterChange => "it read after the change",
        Reason::ReadOutsideWindow => "it read while the data was sound",
        Reason::CompleteFieldLineageProvesFieldUnused => "it provably did not read that field",
        Reason::NoRecordedDependencies => "it recorded no reads",
        Reason::UnresolvedDependencyPreventsAssetExclusion => "one of its reads names no asset",
        Reason::MatchedAssetDependencyStateUnknown => "it is not known whether it read the asset",
        Reason::ExactDependencyStateUnknown => "it is not known whether it read what changed",
        Reason::UnsupportedChangeMateriality => "no rule says whether such a change matters",
        Reason::FieldLineageIncompleteOrWildcardUnknown => "it read the table, and may have read that field",
        Reason::MatchedDependencyNotObserved => "it is said to read what changed, but was not seen to",
        Reason::FieldAdditionMayAffectWildcard => "it may have read the new field",
        Reason::SemanticReferenceMaterialityUnproven => "it referred to a term that was redefined",
        Reason::FreshnessRequirementNotRecorded => "it read late data, and may have needed fresh",
        Reason::IncidentMaterialityUnproven => "it read an asset that is under an incident",
        Reason::UpstreamQualityFailure => "what it read is made from bad data",
        Reason::UsedQuarantinedDecision => "it used a decision that is held",
        Reason::DecisionHeldByName => "it was held outright, by name or by agent",
        Reason::ObservedSemanticConstraintChanged => "it was bound by a term that was redefined",
        Reason::ObservedFreshnessConstraintViolated => "it needed fresh data, and read late data",
        Reason::ObservedMaterialDependencyChanged => "it was seen to read what changed",
    }
}

/// What is missing from a decision's provenance.
pub fn gap(gap: Unproven) -> &'static str {
    match gap {
        Unproven::RunNotProvenWhole => "The run gave no counts, so spans may be missing.",
        Unproven::SpansMissing => "Some of the run's spans never arrived.",
        Unproven::SpanRefused => "One of the run's spans was refused.",
        Unproven::DataDropped => "The SDK dropped attributes or events.",
        Unproven::NoRecordedDependencies => "The run recorded no reads.",
        Unproven::UnresolvedDependency => "A read names no asset.",
        Unproven::UnverifiedUrn => "The catalog did not hold an asset that the run claimed.",
        Unproven::FieldLineageIncomplete => "The run may have read more fields than it lists.",
        Unproven::DigestMissing => "A digest was not supplied, so it cannot be replayed.",
        Unproven::PinsMissing => "The agent, a tool or a model is not pinned to a version.",
    }
}

/// A short name for anything that a decision can rest on.
pub fn asset(urn: &Urn) -> String {
    match (DecisionRef::of(urn), subjects::agent_of(urn)) {
        (Some(DecisionRef::Receipt(id)), _) => format!("decision {}", id.0.short()),
        (Some(DecisionRef::Run(run)), _) => format!("run {run}"),
        (None, Some(agent)) => format!("agent {agent}"),
        (None, None) => urn.label().trim_start_matches("urn:li:").to_owned(),
    }
}

/// What a change did, in one line.
pub fn change(change: &Change) -> String {
    if change.is(ChangeKind::DecisionHeld) { "held outright".to_owned() } else { change.summary() }
}

/// A number of things, such as `1 decision` or `1,200 decisions`.
pub fn count(number: u64, thing: &str) -> String {
    format!("{} {thing}{}", self::number(number), if number == 1 { "" } else { "s" })
}

/// A number, with its thousands set apart.
pub fn number(value: u64) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{},{:03}", number(thousands), value % 1000),
    }
}
