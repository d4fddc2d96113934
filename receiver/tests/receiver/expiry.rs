//! What becomes of staged spans after the staging time.

use std::time::Duration;

use glassbox_dbom::Unproven;
use glassbox_materiality::State;
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{agent, pinned_tool, query, span, span_id, tool};
use glassbox_test_support::{Engine, on_both_engines};

use crate::world::World;

on_both_engines!(
    a_run_that_did_something_and_never_finished_is_shown_and_then_recorded,
    a_redelivery_after_expiry_changes_nothing,
    a_new_span_after_expiry_marks_the_decision_and_its_callers_unproven,
    a_run_whose_work_has_expired_says_that_spans_are_missing,
    nothing_is_kept_of_a_trace_without_an_agent,
);

async fn a_run_that_did_something_and_never_finished_is_shown_and_then_recorded(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&[pinned_tool(2, "refund", "IRREVERSIBLE").under(1).with("glassbox.run.id", "crashed")]).await;
    let store = &world.replica.store;

    assert!(store.quiet_traces(Duration::from_hours(1), None, 10).await.unwrap().is_empty());
    assert_eq!(store.quiet_traces(Duration::ZERO, None, 10).await.unwrap()[0].unfinished()[0].span_id, span_id(2));
    world.expire().await;
    assert!(store.quiet_traces(Duration::ZERO, None, 10).await.unwrap().is_empty());
    let [refusal] = &store.refusals(None, 10).await.unwrap()[..] else { panic!("one refusal is expected") };
    assert_eq!((&*refusal.code, refusal.run_id.as_ref().unwrap().as_str()), ("NEVER_FINISHED", "crashed"));
}

async fn a_redelivery_after_expiry_changes_nothing(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&shop::traffic()).await;
    let before = world.receipt_ids().await;
    for part in shop::traffic().chunks(60) {
        world.expire().await;
        world.send(part).await;
    }
    assert_eq!((world.receipt_ids().await, world.refusal_codes().await), (before, vec![]));
}

async fn a_new_span_after_expiry_marks_the_decision_and_its_callers_unproven(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&shop::traffic()).await;
    let before = world.receipt_ids().await;
    world.expire().await;

    assert!(world.refused(&[tool(50, "refund").under(9)]).await.1.contains("--staging-seconds"));
    assert_eq!(world.receipt_ids().await, before);
    for (agent, marked) in [("pricing", true), ("support", true), ("report", false)] {
        assert_eq!(world.decision(agent).await.unproven.contains(&Unproven::SpanRefused), marked, "{agent}");
    }
}

async fn a_run_whose_work_has_expired_says_that_spans_are_missing(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&[tool(2, "refund").under(1)]).await;
    world.expire().await;
    world.send(&[agent(1, "slow"), query(3, "SELECT total FROM orders").under(1)]).await;

    let decision = world.decision("slow").await;
    assert!(decision.unproven.contains(&Unproven::SpansMissing));
    assert_eq!(decision.standing().state, State::Unknown);
}

async fn nothing_is_kept_of_a_trace_without_an_agent(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&(2..200).map(|id| span(id, "GET /").under(1)).collect::<Vec<_>>()).await;
    world.expire().await;

    let tables = ["fragments", "fragment_keys", "traces", "expired_traces", "refusals"];
    let counts = tables.map(|table| format!("INSERT INTO probe SELECT count(*) FROM {table};")).concat();
    world.database.execute(&format!("CREATE TABLE probe (n bigint CHECK (n = 0)); {counts}")).await.unwrap();
}
