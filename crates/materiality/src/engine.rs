//! The decision table. In each function the first rule that applies decides.

use std::collections::BTreeSet;

use glassbox_dbom::receipt::{EvidenceRole, EvidenceState};
use jiff::Timestamp;

use crate::{
    Assessment, CampaignId, ChangeKind, Doubt, Effect, Influence, Read, Reason, Reliance, Route, State, Target,
};

/// Names this table wherever a verdict is recorded.
pub const POLICY_VERSION: &str = "glassbox.materiality.v2";

/// The verdict on any receipt, whether or not it relies on the target.
///
/// It differs from [`assess`] only where missing provenance keeps a receipt from being cleared. That
/// is a standing condition of the receipt and no finding, so campaigns look only at those that rely.
pub fn assess_receipt(influence: &Influence, superseded: bool, campaign: CampaignId, target: &Target) -> Assessment {
    let material = target.effects.iter().any(|effect| effect.kind.is_material());
    let unresolved = || Assessment {
        matched: influence.unresolved.clone(),
        ..Assessment::new(Reason::UnresolvedDependencyPreventsAssetExclusion)
    };
    let blind = material && !influence.unresolved.is_empty();
    match influence.assets.get(&target.asset).map(|reliance| assess(reliance, campaign, target)) {
        _ if superseded => Assessment::new(Reason::ReceiptAlreadySuperseded),
        _ if *influence == Influence::default() => Assessment::new(Reason::NoRecordedDependencies),
        None if blind => unresolved(),
        None => Assessment::new(Reason::ChangedAssetNotInResolvedInfluenceSet),
        Some(cleared) if blind && cleared.reason == Reason::CompleteFieldLineageProvesFieldUnused => unresolved(),
        Some(assessment) => assessment,
    }
}

/// The verdict on a receipt that relies on the target: that of the worst effect, with the evidence
/// that any effect holds against it.
pub fn assess(reliance: &Reliance, campaign: CampaignId, target: &Target) -> Assessment {
    if let Some(exempt) = exemption(reliance, campaign, target.span.occurred_at) {
        return exempt;
    }
    let worse = |kept: Assessment, next: Assessment| {
        let (mut worst, other) = if next.state() > kept.state() { (next, kept) } else { (kept, next) };
        if other.quarantines() {
            worst.matched.extend(other.matched);
            worst.unproven.extend(other.unproven);
        }
        worst
    };
    let verdicts = target.effects.iter().map(|effect| assess_effect(reliance, effect, target));
    let mut assessment =
        verdicts.reduce(worse).unwrap_or(Assessment::new(Reason::ChangedAssetNotInResolvedInfluenceSet));
    if assessment.quarantines() {
        let open_ended = target.route != Route::Held && !target.one_off && target.span.since.is_none();
        assessment.unproven.extend(open_ended.then_some(Doubt::StartOfConditionUnknown));
        match target.route {
            Route::Direct => {}
            Route::Held => assessment = Assessment::new(Reason::DecisionHeldByName),
            Route::Downstream => {
                assessment.reason = Reason::UpstreamQualityFailure;
                assessment.unproven.insert(Doubt::EffectOnWhatWasReadUnknown);
            }
        }
    }
    assessment
}

/// The verdict on a receipt that used or called a decision which `campaign` holds, for a change at `occurred_at`.
pub fn assess_use(reliance: &Reliance, campaign: CampaignId, occurred_at: Timestamp) -> Assessment {
    if let Some(exempt) = exemption(reliance, campaign, occurred_at) {
        return exempt;
    }
    let mut assessment = verdict(Reason::UsedQuarantinedDecision, &reliance.reads);
    assessment.unproven.insert(Doubt::EffectOnWhatWasReadUnknown);
    assessment
}

/// What spares a decision whatever it read, and by whichever route the change comes.
fn exemption(reliance: &Reliance, campaign: CampaignId, occurred_at: Timestamp) -> Option<Assessment> {
    if reliance.corrected_for.contains(&campaign.0) {
        return Some(verdict(Reason::CorrectedByReplay, &reliance.reads));
    }
    let outlived = reliance.expires_at.is_some_and(|end| end < occurred_at);
    outlived.then(|| verdict(Reason::DecisionOutlivedItsLifetime, &reliance.reads))
}

fn assess_effect(reliance: &Reliance, effect: &Effect, target: &Target) -> Assessment {
    let all: Vec<&Read> = reliance.reads.iter().collect();
    if !effect.kind.is_material() {
        let ownership = effect.kind == ChangeKind::OwnershipChanged;
        return verdict(
            if ownership { Reason::OwnershipChangeRoutingOnly } else { Reason::DescriptionFormattingNonMaterial },
            all,
        );
    }
    let is_snapshot = |read: &Read| {
        let after_it = read.at.is_some_and(|at| at >= target.span.occurred_at);
        read.state == EvidenceState::Observed && after_it && effect.after.is_some() && read.digest == effect.after
    };
    let is_exposed = |read: &Read| target.span.covers(read.at) && !is_snapshot(read);
    let spared = if target.one_off { Reason::ReadAfterChange } else { Reason::ReadOutsideWindow };

    let exact = only(&all, |read| read.field.as_ref().zip(effect.field.as_ref()).is_some_and(|(a, b)| a.overlaps(b)));
    if let Some(exact) = &exact {
        if let Some(hit) = only(exact, is_exposed) {
            return assess_reads(&hit, effect.kind);
        }
        if exact.iter().all(|read| is_snapshot(read)) {
            return verdict(Reason::MatchedPostChangeSnapshot, exact.iter().copied());
        }
    }
    let Some(exposed) = only(&all, is_exposed) else { return verdict(spared, exact.unwrap_or(all)) };
    if let Some(unknown) = only(&exposed, |read| read.state == EvidenceState::Unknown) {
        return verdict(Reason::MatchedAssetDependencyStateUnknown, unknown);
    }
    // A failing check on one field is a warning about the table, unless the field is known to be unread.
    let about_the_table = matches!(effect.kind, ChangeKind::AssertionFailed | ChangeKind::FreshnessIncident);
    let complete = reliance.complete && !(about_the_table && reliance.beside_unresolved);
    let proven_unread = effect.field.is_some() && complete && exposed.iter().all(|read| read.field.is_some());
    let mut assessment = match exact {
        Some(outside) if proven_unread => return verdict(spared, outside),
        None if proven_unread => return verdict(Reason::CompleteFieldLineageProvesFieldUnused, all),
        _ if effect.field.is_none() => return assess_reads(&exposed, effect.kind),
        _ if about_the_table => assess_reads(&exposed, effect.kind),
        _ => verdict(Reason::FieldLineageIncompleteOrWildcardUnknown, exposed),
    };
    assessment.unproven.insert(Doubt::FieldLineageIncomplete);
    assessment
}

/// The verdict when `reads` are of the very thing that changed, and fall in its window.
fn assess_reads(reads: &[&Read], kind: ChangeKind) -> Assessment {
    if let Some(unknown) = only(reads, |read| read.state == EvidenceState::Unknown) {
        return verdict(Reason::ExactDependencyStateUnknown, unknown);
    }
    let Some(observed) = only(reads, |read| read.state == EvidenceState::Observed) else {
        return verdict(Reason::MatchedDependencyNotObserved, reads.iter().copied());
    };
    let binding = only(&observed, |read| matches!(read.role, EvidenceRole::Constraint | EvidenceRole::Policy));
    let (reason, matched) = match (kind, binding) {
        (ChangeKind::GlossaryDefinitionChanged, Some(binding)) => (Reason::ObservedSemanticConstraintChanged, binding),
        (ChangeKind::GlossaryDefinitionChanged, None) => (Reason::SemanticReferenceMaterialityUnproven, observed),
        (ChangeKind::FreshnessIncident, Some(binding)) => (Reason::ObservedFreshnessConstraintViolated, binding),
        (ChangeKind::FreshnessIncident, None) => (Reason::FreshnessRequirementNotRecorded, observed),
        (ChangeKind::SchemaFieldAdded, _) => (Reason::FieldAdditionMayAffectWildcard, observed),
        (ChangeKind::IncidentOpened, _) => (Reason::IncidentMaterialityUnproven, observed),
        (ChangeKind::Unknown, _) => (Reason::UnsupportedChangeMateriality, observed),
        _ => (Reason::ObservedMaterialDependencyChanged, observed),
    };
    let mut assessment = verdict(reason, matched);
    assessment.unproven.extend((assessment.state() != State::Stale).then_some(Doubt::MaterialityUnknown));
    assessment
}

/// The reads that pass `test`, if any do.
fn only<'a>(reads: &[&'a Read], test: impl Fn(&Read) -> bool) -> Option<Vec<&'a Read>> {
    Some(reads.iter().copied().filter(|read| test(read)).collect::<Vec<_>>()).filter(|kept| !kept.is_empty())
}

fn verdict<'a>(reason: Reason, reads: impl IntoIterator<Item = &'a Read>) -> Assessment {
    let (mut matched, mut unproven) = (BTreeSet::new(), BTreeSet::new());
    for read in reads {
        matched.insert(read.id.clone());
        unproven.extend((read.state != EvidenceState::Observed).then_some(Doubt::ReadNotObserved));
        unproven.extend(read.at.is_none().then_some(Doubt::TimeOfReadUnknown));
    }
    Assessment { reason, matched, unproven }
}
