//! Properties of the decision table.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use glassbox_dbom::receipt::{EvidenceRole, EvidenceState};
use glassbox_dbom::{FieldPath, Name};
use glassbox_materiality::{
    Assessment, CLOCK_SKEW, Change, ChangeKind, Doubt, Effect, Reach, Read, Reason, Reliance, State, Window, assess,
};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const CHANGED_AT: i64 = 1000;

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn field() -> impl Strategy<Value = Option<FieldPath>> {
    proptest::option::weighted(
        0.8,
        select(&["a", "A", "a.b", "ab", "c"][..]).prop_map(|path| FieldPath::new(path).unwrap()),
    )
}

fn reliance() -> impl Strategy<Value = Reliance> {
    use EvidenceState::{Declared, Inferred, Observed, Unknown};
    let state = select(vec![Observed, Observed, Declared, Inferred, Unknown]);
    let read = (
        field(),
        state,
        select(vec![EvidenceRole::Input, EvidenceRole::Policy]),
        proptest::option::weighted(0.9, 990..1015_i64),
    );
    (proptest::collection::vec(read, 1..5), any::<bool>()).prop_map(|(reads, complete)| {
        let read = |(number, (field, state, role, at)): (usize, (_, _, _, Option<i64>))| Read {
            id: Name::new(format!("e{number}")),
            field,
            state,
            role,
            at: at.map(time),
            digest: None,
        };
        Reliance { reads: reads.into_iter().enumerate().map(read).collect(), complete, ..Reliance::default() }
    })
}

fn effect() -> impl Strategy<Value = Effect> {
    use ChangeKind::*;
    let kinds =
        vec![SchemaFieldRemoved, SchemaFieldAdded, AssertionFailed, FreshnessIncident, IncidentOpened, DataIncorrect];
    (select(kinds), field()).prop_map(|(kind, field)| Effect { kind, field, after: None })
}

fn verdict(reliance: &Reliance, effects: &[Effect]) -> Assessment {
    let (asset, effects) = ("urn:li:dataset:orders".parse().unwrap(), effects.iter().cloned().collect());
    let change = Change { asset, occurred_at: time(CHANGED_AT), effects, window: Window::OneOff };
    assess(reliance, change.campaign(), &Reach::new(change).targets()[0])
}

fn is_exposed(read: &Read) -> bool {
    read.at.is_none_or(|at| at <= time(CHANGED_AT) + CLOCK_SKEW)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_decision_is_cleared_exactly_when_that_is_proven(reliance in reliance(), effect in effect()) {
        let provably_elsewhere = |read: &Read| {
            let apart = read.field.as_ref().zip(effect.field.as_ref()).is_some_and(|(ours, theirs)| !ours.overlaps(theirs));
            apart && reliance.complete && read.state != EvidenceState::Unknown
        };
        let proven = reliance.reads.iter().all(|read| !is_exposed(read) || provably_elsewhere(read));
        prop_assert_eq!(verdict(&reliance, std::slice::from_ref(&effect)).quarantines(), !proven);
    }

    #[test]
    fn a_change_is_as_bad_as_its_worst_effect(reliance in reliance(), effects in proptest::collection::vec(effect(), 1..4)) {
        let alone: Vec<_> = effects.iter().map(|effect| verdict(&reliance, std::slice::from_ref(effect))).collect();
        let together = verdict(&reliance, &effects);
        prop_assert_eq!(Some(together.state()), alone.iter().map(Assessment::state).max());
        prop_assert!(alone.iter().filter(|it| it.quarantines()).all(|it| it.matched.is_subset(&together.matched)));
    }

    #[test]
    fn the_order_of_reads_does_not_matter(mut reliance in reliance(), effect in effect()) {
        let forwards = verdict(&reliance, std::slice::from_ref(&effect));
        reliance.reads.reverse();
        prop_assert_eq!(verdict(&reliance, &[effect]), forwards);
    }

    #[test]
    fn a_finding_short_of_stale_says_what_it_could_not_prove(reliance in reliance(), effect in effect()) {
        let found = verdict(&reliance, &[effect]);
        prop_assert!(!matches!(found.state(), State::AtRisk | State::Unknown) || !found.unproven.is_empty());
        prop_assert!(found.reason != Reason::FieldLineageIncompleteOrWildcardUnknown || found.unproven.contains(&Doubt::FieldLineageIncomplete));
    }
}

#[test]
fn the_manual_gives_every_reason_with_its_state() {
    let manual = include_str!("../../../docs/invalidation.md");
    for reason in <Reason as strum::VariantArray>::VARIANTS {
        let row = format!("| `{}` | `{reason}` |", reason.state());
        assert!(manual.contains(&row), "docs/invalidation.md lacks {row}");
    }
}
