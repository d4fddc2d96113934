//! From an approval to closure.

use std::future::poll_fn;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;

use glassbox_dbom::Name;
use glassbox_materiality::{Reason, State, subjects};
use glassbox_replay::{Obstacle, Policy, Stage};
use glassbox_state::Filter;
use glassbox_test_support::{Engine, dataset, decision, on_both_engines};
use jiff::Timestamp;
use serde_json::json;

use crate::clinic::{Clinic, PUBLICATIONS};
use crate::world::{deprecation, soon};

on_both_engines!(
    stopping_at_any_point_of_any_step_changes_nothing,
    overlapping_approvals_recover_each_decision_once,
    a_change_during_recovery_holds_the_successor,
    one_failure_leaves_the_others_recovered,
    a_plan_fails_for_a_decision_that_another_campaign_has_replaced,
    a_plan_fails_for_a_decision_whose_finding_has_grown,
    two_plans_of_the_same_values_share_no_bundle_id,
    a_policy_decides_which_outputs_count_as_changed,
    fresh_runs_are_adopted_without_a_sandbox,
    a_run_is_adopted_only_while_it_is_fit,
);

/// Drops `work` when it has waited `waits` times, as a killed process would. Returns whether it ended first.
async fn ends_within(mut waits: usize, work: impl Future) -> bool {
    let mut work = Box::pin(work);
    poll_fn(|context| match work.as_mut().poll(context) {
        Poll::Ready(_) => Poll::Ready(true),
        Poll::Pending if waits == 0 => Poll::Ready(false),
        Poll::Pending => {
            waits -= 1;
            Poll::Pending
        }
    })
    .await
}

/// Runs a step again and again, each time a little further, until it is let finish.
async fn with_every_crash(clinic: &Clinic, step: impl AsyncFn()) {
    for waits in 0.. {
        let ended = ends_within(waits, step()).await;
        // A dropped statement may still be running, and may take a lease after this has ended them.
        while clinic.world.database.execute("UPDATE obligations SET leased_until = 0").await.is_err() {}
        if ended && waits > 0 {
            break;
        }
    }
}

async fn receipts(clinic: &Clinic) -> usize {
    clinic.world.store().search(&Filter::default(), None, 999).await.unwrap().items.len()
}

async fn stopping_at_any_point_of_any_step_changes_nothing(engine: Engine) {
    let clinic = Clinic::new(engine, 2).await;
    let approval = clinic.approve(&[10.0, 12.0]).await;
    let mut stages = vec![clinic.progress(&approval).await.stage()];
    while stages == [Stage::Authorized] {
        with_every_crash(&clinic, async || _ = clinic.execute().await).await;
        stages.push(clinic.progress(&approval).await.stage());
        stages.dedup();
    }
    for duty in PUBLICATIONS {
        while clinic.world.store().backlog().await.unwrap().iter().any(|it| it.duty == duty && it.open > 0) {
            with_every_crash(&clinic, async || clinic.publish(duty).await).await;
        }
        stages.push(clinic.progress(&approval).await.stage());
    }
    stages.dedup();

    let expected =
        [Stage::Authorized, Stage::Executed, Stage::ReceiptsPublished, Stage::SupersessionsVerified, Stage::Closed];
    assert_eq!(stages, expected);
    let progress = clinic.progress(&approval).await;
    assert_eq!((progress.changed, progress.unchanged, receipts(&clinic).await), (1, 1, 4));
    assert!(clinic.control.executor.sandboxes.load(SeqCst) > 1, "no execution was cut short");
}

async fn overlapping_approvals_recover_each_decision_once(engine: Engine) {
    let clinic = Clinic::new(engine, 40).await;
    let (first, second) = (clinic.approve(&[11.0; 40]).await, clinic.approve(&[12.0; 40]).await);
    assert_eq!(tokio::join!(clinic.execute(), clinic.execute()), (true, true));

    let (first, second) = (clinic.finish(&first).await, clinic.finish(&second).await);
    assert_eq!((first.stage(), second.stage()), (Stage::Closed, Stage::Closed));
    assert_eq!((first.recovered() + second.recovered(), first.skipped + second.skipped), (40, 40));
    assert_eq!(receipts(&clinic).await, 80);
    assert!(clinic.control.executor.sandboxes.load(SeqCst) <= 6);
}

async fn a_change_during_recovery_holds_the_successor(engine: Engine) {
    for arrives_before_the_successor in [true, false] {
        let mut clinic = Clinic::new(engine, 1).await;
        let approval = clinic.approve(&[12.0]).await;
        clinic.world.write(&dataset("orders"), "deprecation", deprecation(true)).await;
        if arrives_before_the_successor {
            clinic.world.settle().await;
        }
        assert_eq!(clinic.finish(&approval).await.recovered(), 1);
        clinic.world.settle().await;

        let successor = clinic.decision(clinic.held[0]).await.recovered_by.unwrap();
        assert_eq!(clinic.world.reasons(successor).await, [Reason::ObservedMaterialDependencyChanged]);
    }
}

async fn one_failure_leaves_the_others_recovered(engine: Engine) {
    let clinic = Clinic::new(engine, 3).await;
    let progress = clinic.finish(&clinic.approve(&[12.0, -1.0, 12.0]).await).await;
    assert_eq!((progress.stage(), progress.failures), (Stage::Failed, [("CRASHED".to_owned(), 1)].into()));
    for (id, state) in clinic.held.iter().zip([State::Superseded, State::Stale, State::Superseded]) {
        assert_eq!(clinic.world.state(*id).await, state);
    }
}

async fn a_policy_decides_which_outputs_count_as_changed(engine: Engine) {
    let mut clinic = Clinic::new(engine, 2).await;
    let rules =
        json!([{"rule_id": "cents", "kind": "NUMERIC_TOLERANCE", "path": "/price", "absolute_tolerance": "0.01"}]);
    let policy = json!({"name": "prices", "version": "1.0.0", "output_kind": "price", "rules": rules});
    clinic.comparison.policy = Policy::parse(policy.to_string().as_bytes()).unwrap();
    let approval = clinic.approve(&[10.01, 10.02]).await;

    let progress = clinic.finish(&approval).await;
    assert_eq!((progress.unchanged, progress.changed), (1, 1));
    for (_, link) in clinic.world.store().made_under(approval.statement.id()).await.unwrap() {
        assert_eq!(link.diff.unwrap().differences[0].path, "/price");
    }
}

async fn fresh_runs_are_adopted_without_a_sandbox(engine: Engine) {
    let clinic = Clinic::new(engine, 2).await;
    let fresh = [clinic.decide("new-0", 10, soon()).await, clinic.decide("new-1", 12, soon()).await];
    let (approval, _) =
        clinic.plan(&json!([{"run": "run-0", "adopt": "new-0"}, {"run": "run-1", "adopt": "new-1"}])).await;
    assert_eq!((approval.statement.adopted, &approval.statement.image), (2, &None));
    clinic.progress(&approval).await;

    let progress = clinic.finish(&approval).await;
    assert_eq!((progress.stage(), progress.changed, progress.unchanged), (Stage::Closed, 1, 1));
    for (old, new) in clinic.held.iter().zip(fresh) {
        assert_eq!(clinic.decision(*old).await.recovered_by, Some(new));
        assert_eq!(clinic.world.state(new).await, State::Unaffected);
    }
    assert_eq!(clinic.control.executor.sandboxes.load(SeqCst), 0);
}

async fn a_run_is_adopted_only_while_it_is_fit(engine: Engine) {
    let clinic = Clinic::new(engine, 2).await;
    clinic.decide("new", 12, soon()).await;
    let adopt = async |run: &str, fresh: &str| clinic.plan(&json!([{"run": run, "adopt": fresh}])).await;
    for unfit in ["run-0", "run-1", "absent"] {
        assert!(matches!(adopt("run-0", unfit).await.1[0], Obstacle::SuccessorUnfit(_)), "{unfit}");
    }

    let (first, second) = (adopt("run-0", "new").await.0, adopt("run-1", "new").await.0);
    clinic.progress(&first).await;
    assert_eq!(clinic.finish(&first).await.stage(), Stage::Closed);
    clinic.progress(&second).await;
    assert_eq!(clinic.finish(&second).await.failures, [("SUCCESSOR_UNFIT".to_owned(), 1)].into());
    assert_eq!(clinic.world.state(clinic.held[1]).await, State::Stale);
}

async fn a_plan_fails_for_a_decision_that_another_campaign_has_replaced(engine: Engine) {
    let mut clinic = Clinic::new(engine, 1).await;
    clinic.world.write(&dataset("orders"), "deprecation", deprecation(true)).await;
    clinic.world.settle().await;
    let corrections = json!([{"run": "run-0", "values": {"amount": 13}}]);
    clinic.finding = 1;
    let (second, _) = clinic.plan(&corrections).await;
    clinic.finding = 0;
    assert_eq!(clinic.finish(&clinic.approve(&[12.0]).await).await.stage(), Stage::Closed);

    clinic.progress(&second).await;
    assert_eq!(clinic.finish(&second).await.failures, [("SOURCE_SUPERSEDED".to_owned(), 1)].into());
}

async fn a_plan_fails_for_a_decision_whose_finding_has_grown(engine: Engine) {
    let mut clinic = Clinic::new(engine, 1).await;
    let uses = ["run-0", "late"].map(|run| subjects::run(&Name::new(run)));
    let user = decision("user").reads(&uses[0], soon()).reads(&uses[1], soon());
    clinic.world.register(&clinic.with_input(user)).await;
    let values = json!([{"run": "user", "values": {"e0": 12, "e1": 10}}]);
    let (approval, _) = clinic.plan(&values).await;
    clinic.decide("late", 10, Timestamp::UNIX_EPOCH).await;
    clinic.world.settle().await;

    clinic.progress(&approval).await;
    assert_eq!(clinic.finish(&approval).await.failures, [("FINDING_CHANGED".to_owned(), 1)].into());
    let (again, _) = clinic.plan(&values).await;
    clinic.progress(&again).await;
    assert_eq!(clinic.finish(&again).await.recovered(), 1);
}

async fn two_plans_of_the_same_values_share_no_bundle_id(engine: Engine) {
    let clinic = Clinic::new(engine, 1).await;
    let bundles = async || {
        clinic.world.store().plan(clinic.approve(&[12.0]).await.statement.plan).await.unwrap().unwrap().bundles
    };
    assert_ne!(bundles().await, bundles().await);
}
