//! The decision table. In each function the first rule that applies decides.

use glassbox_dbom::receipt::{EvidenceRole, EvidenceState};
use jiff::{SignedDuration, Timestamp};

use crate::{Assessment, CampaignId, Change, ChangeKind, Effect, Read, Reason, Reliance};

/// Names this table wherever a verdict is recorded.
pub const POLICY_VERSION: &str = "glassbox.materiality.v2";

/// How far an agent's clock may be ahead of the catalog's.
pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

impl Change {
    /// Reads later than this saw the asset as the change left it.
    pub fn horizon(&self) -> Timestamp {
        self.occurred_at.checked_add(CLOCK_SKEW).unwrap_or(Timestamp::MAX)
    }
}

/// The verdict on a receipt that relies on the changed asset: that of the worst effect, with the
/// evidence that any effect holds against it.
pub fn assess(reliance: &Reliance, campaign: CampaignId, change: &Change) -> Assessment {
    if reliance.corrected_for.contains(&campaign.0) {
        return verdict(Reason::CorrectedByReplay, &reliance.reads);
    }
    let worse = |kept: Assessment, next: Assessment| {
        let (mut worst, other) = if next.state() > kept.state() { (next, kept) } else { (kept, next) };
        if other.quarantines() {
            worst.matched.extend(other.matched);
        }
        worst
    };
    let verdicts = change.effects.iter().map(|effect| assess_effect(reliance, effect, change.horizon()));
    verdicts.reduce(worse).unwrap_or_else(|| verdict(Reason::ReadAfterChange, &reliance.reads))
}

fn assess_effect(reliance: &Reliance, effect: &Effect, horizon: Timestamp) -> Assessment {
    let all: Vec<&Read> = reliance.reads.iter().collect();
    let exact = only(&all, |read| read.field.as_ref().zip(effect.field.as_ref()).is_some_and(|(a, b)| a.overlaps(b)));
    let earlier = only(&all, |read| read.at.is_none_or(|at| at <= horizon)).unwrap_or_default();

    if let Some(exact) = &exact
        && let Some(hit) = only(exact, |read| read.at.is_none_or(|at| at <= horizon))
    {
        return assess_reads(&hit, effect.kind);
    }
    if earlier.is_empty() {
        return verdict(Reason::ReadAfterChange, exact.unwrap_or(all));
    }
    if let Some(unknown) = only(&earlier, |read| read.state == EvidenceState::Unknown) {
        return verdict(Reason::MatchedAssetDependencyStateUnknown, unknown);
    }
    match (&effect.field, exact) {
        (None, _) => assess_reads(&earlier, effect.kind),
        (Some(_), _) if !reliance.complete || earlier.iter().any(|read| read.field.is_none()) => {
            verdict(Reason::FieldLineageIncompleteOrWildcardUnknown, earlier)
        }
        (Some(_), Some(later)) => verdict(Reason::ReadAfterChange, later),
        (Some(_), None) => verdict(Reason::CompleteFieldLineageProvesFieldUnused, all),
    }
}

/// The verdict when `reads` are of the very thing that changed, and came before the change.
fn assess_reads(reads: &[&Read], kind: ChangeKind) -> Assessment {
    if let Some(unknown) = only(reads, |read| read.state == EvidenceState::Unknown) {
        return verdict(Reason::ExactDependencyStateUnknown, unknown);
    }
    let Some(observed) = only(reads, |read| read.state == EvidenceState::Observed) else {
        return verdict(Reason::MatchedDependencyNotObserved, reads.iter().copied());
    };
    let binding = only(&observed, |read| matches!(read.role, EvidenceRole::Constraint | EvidenceRole::Policy));
    match (kind, binding) {
        (ChangeKind::SchemaFieldAdded, _) => verdict(Reason::FieldAdditionMayAffectWildcard, observed),
        (ChangeKind::GlossaryDefinitionChanged, Some(binding)) => {
            verdict(Reason::ObservedSemanticConstraintChanged, binding)
        }
        (ChangeKind::GlossaryDefinitionChanged, None) => {
            verdict(Reason::SemanticReferenceMaterialityUnproven, observed)
        }
        _ => verdict(Reason::ObservedMaterialDependencyChanged, observed),
    }
}

/// The reads that pass `test`, if any do.
fn only<'a>(reads: &[&'a Read], test: impl Fn(&Read) -> bool) -> Option<Vec<&'a Read>> {
    Some(reads.iter().copied().filter(|read| test(read)).collect::<Vec<_>>()).filter(|kept| !kept.is_empty())
}

fn verdict<'a>(reason: Reason, reads: impl IntoIterator<Item = &'a Read>) -> Assessment {
    Assessment { reason, matched: reads.into_iter().map(|read| read.id.clone()).collect() }
}
