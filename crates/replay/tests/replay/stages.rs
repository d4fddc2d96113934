//! The stage of a recovery, as derived from what is stored.

use glassbox_replay::{End, Progress, Stage};
use proptest::prelude::*;

use crate::fixture::seeded;

fn of_three(changed: u64, failed: u64, end: Option<End>) -> Progress {
    let failures = (failed > 0).then(|| ("TIMEOUT".to_owned(), failed)).into_iter().collect();
    Progress { decisions: 3, changed, failures, end, ..Progress::default() }
}

#[test]
fn a_recovery_passes_through_each_stage_as_its_facts_are_stored() {
    type Step = fn(&mut Progress);
    let steps: [(Step, Stage); 5] = [
        (|progress| (progress.changed, progress.skipped) = (1, 1), Stage::Authorized),
        (|progress| progress.unchanged = 1, Stage::Executed),
        (|progress| progress.unpublished_receipts = 0, Stage::ReceiptsPublished),
        (|progress| progress.unpublished_supersessions = 0, Stage::SupersessionsVerified),
        (|progress| progress.writeback_pending = false, Stage::Closed),
    ];
    let mut progress = Progress {
        unpublished_receipts: 2,
        unpublished_supersessions: 2,
        writeback_pending: true,
        ..of_three(0, 0, None)
    };
    for (step, stage) in steps {
        step(&mut progress);
        assert_eq!((progress.stage(), stage.is_final()), (stage, stage == Stage::Closed));
    }
}

#[test]
fn an_end_stops_only_a_recovery_with_decisions_left_to_try() {
    for (end, stage) in [(End::Revoked, Stage::Revoked), (End::Expired, Stage::Expired), (End::Denied, Stage::Failed)] {
        assert_eq!((of_three(2, 0, Some(end)).stage(), stage.is_final()), (stage, true));
        assert_eq!(of_three(3, 0, Some(end)).stage(), Stage::Closed);
    }
}

#[test]
fn a_failure_is_final_only_once_the_other_decisions_are_published() {
    assert_eq!(of_three(1, 1, None).stage(), Stage::Authorized);
    assert_eq!(Progress { unpublished_receipts: 1, ..of_three(2, 1, None) }.stage(), Stage::Executed);
    assert_eq!(of_three(2, 1, None).stage(), Stage::Failed);
}

#[test]
fn the_summary_gives_counts_and_causes_and_forgets_a_past_retry() {
    let retried = |changed| Progress { last_error: Some("no node".to_owned()), ..of_three(changed, 1, None) }.summary();
    assert_eq!(retried(1), "1 of 3 decisions recovered, 1 with a new output; 1 failed: TIMEOUT; retrying: no node");
    assert_eq!(retried(2), "2 of 3 decisions recovered, 2 with a new output; 1 failed: TIMEOUT");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_recovery_is_closed_exactly_when_nothing_is_left_undone(
        changed in 0..=3_u64,
        failed in 0..=1_u64,
        end in prop::option::of(prop::sample::select(&[End::Revoked, End::Expired, End::Denied, End::Restored][..])),
        pending in prop::array::uniform3(prop::bool::weighted(0.2)),
    ) {
        let progress = Progress {
            unpublished_receipts: pending[0].into(),
            unpublished_supersessions: pending[1].into(),
            writeback_pending: pending[2],
            ..of_three(changed, failed.min(3 - changed), end)
        };
        prop_assert_eq!(progress.stage() == Stage::Closed, changed == 3 && pending == [false; 3]);
    }
}
