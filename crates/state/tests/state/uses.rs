//! Decisions that used or called others.

use glassbox_dbom::receipt::EvidenceState;
use glassbox_materiality::Reason::*;
use glassbox_materiality::State::{AtRisk, Unaffected};
use glassbox_materiality::{Change, ChangeKind, Reach, Window};
use glassbox_test_support::{Engine, at, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(
    holding_a_sub_agent_holds_its_callers_whichever_comes_first,
    a_caller_keeps_the_reason_of_the_reads_that_it_inherited,
    a_caller_and_its_sub_agent_that_race_do_not_miss_each_other,
    a_successor_answers_to_the_names_of_the_runs_that_it_replaces,
    a_user_past_its_lifetime_is_left_alone,
    decisions_that_used_each_other_are_freed_together,
    a_correction_after_a_replay_holds_the_successor_without_being_asked,
);

fn hold_on_helper() -> Change {
    Change::hold_agent(&"helper".parse().unwrap(), None, at(9), "bad prompt".to_owned())
}

async fn holding_a_sub_agent_holds_its_callers_whichever_comes_first(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let top = register(&store, &decision("top").delegates_to("early")).await;
    let early = register(&store, &decision("early").delegates_to("child")).await;
    register(&store, &decision("child").by("helper")).await;
    assert_eq!(store.predict(&Reach::new(hold_on_helper())).await.unwrap().len(), 2);
    record(&store, &hold_on_helper()).await;
    assess(&store).await;
    let late = register(&store, &decision("late").delegates_to("child")).await;
    let other = register(&store, &decision("other").delegates_to("another")).await;

    for id in [top, early, late] {
        assert_eq!(reasons(&store, id).await, [UsedQuarantinedDecision]);
    }
    assert_eq!(reasons(&store, other).await, []);
}

async fn a_caller_keeps_the_reason_of_the_reads_that_it_inherited(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    for (evidence, expected) in [
        (EvidenceState::Observed, ObservedMaterialDependencyChanged),
        (EvidenceState::Declared, MatchedDependencyNotObserved),
        (EvidenceState::Unknown, ExactDependencyStateUnknown),
    ] {
        let reads = |run: &str| decision(run).reads(&amount(), at(1)).with(|it| it.evidence[0].state = evidence);
        let child = format!("child-{evidence:?}");
        register(&store, &reads(&child)).await;
        let caller = register(&store, &reads(&format!("caller-{evidence:?}")).delegates_to(&child)).await;
        assert_eq!(reasons(&store, caller).await, [expected]);
    }
}

async fn a_caller_and_its_sub_agent_that_race_do_not_miss_each_other(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &hold_on_helper()).await;
    for round in 0..40 {
        let child = format!("child{round}");
        let caller = async |name| {
            // From well before the sub-agent's transaction to the end of it.
            for _ in 0..round % 10 {
                store.ping().await.unwrap();
            }
            register(&store, &decision(&format!("{name}{round}")).delegates_to(&child)).await
        };
        let held = decision(&child).by("helper");
        let (_, first, second) = tokio::join!(register(&store, &held), caller("first"), caller("second"));
        assert_eq!([state(&store, first).await, state(&store, second).await], [AtRisk, AtRisk], "round {round}");
    }
}

async fn a_successor_answers_to_the_names_of_the_runs_that_it_replaces(engine: Engine) {
    let (database, store) = empty(engine).await;
    let mut latest = register(&store, &decision("price").reads(&amount(), at(1))).await;
    let mut user = register(&store, &decision("bill").reads(&run("price"), at(1))).await;
    let mut bill = decision("bill").reads(&run("price"), at(1));
    for (change, minute) in [(retype(2), 3), (retype(4), 5)] {
        record(&store, &change).await;
        assess(&store).await;
        assert_eq!(reasons(&store, user).await, [UsedQuarantinedDecision], "before {minute}");
        latest =
            recover(&database, &change, latest, decision(&format!("price{minute}")).reads(&amount(), at(minute))).await;
        bill = bill.with(|it| it.run.run_id = format!("bill{minute}").parse().unwrap());
        bill = bill.claiming(|claims| claims.corrected_for.extend([change.campaign().0]));
        user = recover(&database, &change, user, bill.clone()).await;
        assert_eq!(reasons(&store, user).await, []);
    }
    record(&store, &of_field(ChangeKind::SchemaFieldRemoved, "amount", 6)).await;
    assess(&store).await;
    let late = register(&store, &bill.with(|it| it.run.run_id = "late".parse().unwrap())).await;
    for id in [user, late] {
        assert_eq!(reasons(&store, id).await, [UsedQuarantinedDecision]);
    }
}

async fn a_user_past_its_lifetime_is_left_alone(engine: Engine) {
    let (_database, store) = empty(engine).await;
    register(&store, &decision("price").reads(&amount(), at(0))).await;
    let mut expected = Vec::new();
    for arrival in ["before", "after"] {
        for (minutes, state) in [(9, Unaffected), (10, AtRisk)] {
            let user = decision(&format!("{arrival}{minutes}")).reads(&run("price"), at(0)).lives(minutes);
            expected.push((register(&store, &user).await, state));
        }
        record(&store, &retype(10)).await;
        assess(&store).await;
    }
    for (id, wanted) in expected {
        assert_eq!(state(&store, id).await, wanted);
    }
}

async fn decisions_that_used_each_other_are_freed_together(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &failure(20)).await;
    let caller = register(&store, &decision("caller").reads(&amount(), at(45)).delegates_to("child")).await;
    let child = register(&store, &decision("child").reads(&run("caller"), at(45))).await;
    assert_eq!(state(&store, child).await, AtRisk);
    pass(&store, 40).await;
    assess(&store).await;
    assert_eq!([state(&store, caller).await, state(&store, child).await], [Unaffected, Unaffected]);
}

async fn a_correction_after_a_replay_holds_the_successor_without_being_asked(engine: Engine) {
    let (database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    let source = decision("r").reads(&amount(), at(1));
    let successor = recover(&database, &retype(2), revise(&store, &source).await, decision("again")).await;
    revise(&store, &source.reads(&amount(), at(0))).await;
    assess(&store).await;
    let found = &store.decisions(&[successor]).await.unwrap()[&successor];
    let [finding] = &found.findings[..] else { panic!("{found:?}") };
    assert!(matches!(finding.change.window, Window::Named { .. }) && !finding.change.is_requested_hold());
    assert!(hold_on_helper().is_requested_hold());
}
