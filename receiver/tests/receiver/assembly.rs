//! Runs that arrive in pieces.

use futures::future::join_all;
use glassbox_dbom::receipt::Eligibility;
use glassbox_dbom::{ReceiptId, Unproven};
use glassbox_materiality::{Change, Reach, State};
use glassbox_receiver::{Limits, drain};
use glassbox_service::Guard;
use glassbox_state::{Due, Duty};
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{TestSpan, agent, pinned_agent, pinned_tool, query, span, tool};
use glassbox_test_support::{Engine, at, on_both_engines};
use proptest::strategy::{Strategy as _, ValueTree as _};

use crate::world::World;

on_both_engines!(
    any_delivery_across_replicas_and_restarts_ends_in_the_same_receipts,
    a_late_span_corrects_its_run_and_the_runs_above_it,
    a_late_span_that_conflicts_marks_the_decision_unproven,
    a_second_agent_span_cannot_take_over_a_run,
    a_run_that_was_staged_in_an_outage_needs_no_second_sending,
    an_unreadable_staged_row_is_listed_and_holds_up_no_other_trace,
    a_claimed_asset_matches_a_later_change_and_its_ingestion_makes_no_second_receipt,
    a_trace_past_its_limit_is_refused_and_costs_no_other,
);

async fn any_delivery_across_replicas_and_restarts_ends_in_the_same_receipts(engine: Engine) {
    let reference = World::new(engine).await;
    reference.send(&shop::traffic()).await;
    let expected = reference.receipt_ids().await;
    assert_eq!(expected.len(), 6);

    let (mut runner, deliveries) = (shop::runner(1), shop::deliveries(shop::traffic()));
    for case in 0..10 {
        let requests = deliveries.new_tree(&mut runner).unwrap().current();
        assert_eq!(deliver(engine, &requests, 1 + case % 4).await, expected, "case {case}");
    }
}

/// Sends `at_once` requests at a time, to two receivers, one of which is restarted now and then.
async fn deliver(engine: Engine, requests: &[Vec<TestSpan>], at_once: usize) -> Vec<ReceiptId> {
    let world = World::new(engine).await;
    let mut other = world.another().await;
    for (round, requests) in requests.chunks(at_once).enumerate() {
        let exporters = [world.exporter(), &other.exporter].into_iter().cycle().skip(round);
        for answer in join_all(requests.iter().zip(exporters).map(|(spans, exporter)| exporter.send(spans))).await {
            let answer = answer.unwrap();
            assert!(answer.is_full_success(), "{}", answer.text());
        }
        if round % 3 == 1 {
            other = world.another().await;
        }
    }
    assert_eq!(world.refusal_codes().await, [""; 0]);
    world.receipt_ids().await
}

async fn a_late_span_corrects_its_run_and_the_runs_above_it(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&[pinned_agent(1, "support").counting(0, 1), pinned_agent(2, "billing").counting(1, 0).under(1)]).await;
    let early = [world.decision("support").await, world.decision("billing").await];
    world.send(&[pinned_tool(3, "refund", "IRREVERSIBLE").under(2)]).await;

    for (early, receipt) in early.iter().zip(world.replica.receipts().await.unwrap()) {
        assert!(early.unproven.contains(&Unproven::SpansMissing));
        assert!(!world.decision(early.agent.as_str()).await.unproven.contains(&Unproven::SpansMissing));
        assert_eq!(receipt.payload().replay.eligibility, Eligibility::Unreplayable);
        let now = world.replica.store.decisions(&[early.receipt]).await.unwrap();
        assert_eq!(now[&early.receipt].corrected_by, Some(receipt.id()));
    }
}

async fn a_late_span_that_conflicts_marks_the_decision_unproven(engine: Engine) {
    let world = World::new(engine).await;
    let read = query(4, "SELECT total FROM orders").under(3);
    world.send(&[agent(1, "support"), agent(2, "billing").under(1), tool(3, "look").under(2), read]).await;
    assert_eq!(world.decision("support").await.standing().state, State::Unaffected);

    let (spans, cause) = world.refused(&[tool(3, "refund").under(2)]).await;
    assert!(spans == 1 && cause.contains("two different spans"), "{cause}");
    for agent in ["support", "billing"] {
        let decision = world.decision(agent).await;
        assert!(decision.unproven.contains(&Unproven::SpanRefused), "{agent}");
        assert_eq!(decision.standing().state, State::Unknown);
    }
}

async fn a_second_agent_span_cannot_take_over_a_run(engine: Engine) {
    let world = World::new(engine).await;
    world.send(&[pinned_agent(1, "support")]).await;
    let first = world.receipt_ids().await;

    let rival = [pinned_agent(1, "support"), pinned_tool(2, "look", "READ_ONLY").under(1)].map(|it| it.in_trace(2));
    assert!(world.refused(&rival).await.1.contains("ambiguous agent span"));
    assert_eq!(world.receipt_ids().await, first);
    assert!(world.decision("support").await.unproven.contains(&Unproven::SpanRefused));
}

async fn a_run_that_was_staged_in_an_outage_needs_no_second_sending(engine: Engine) {
    let (world, reference) = (World::new(engine).await, World::new(engine).await);
    reference.send(&shop::traffic()).await;
    world.site.set_outage(true);
    assert_eq!(world.exporter().send(&shop::traffic()).await.unwrap().status, 503);
    // What has not been compiled does not expire.
    world.expire().await;
    world.site.set_outage(false);

    let publisher = world.site.publisher(world.database.open().await);
    let drained = drain(&publisher, Some(world.site.notary.clone()), 100).await.unwrap();
    assert_eq!((drained.published, drained.failed, drained.remaining), (6, 0, 0));
    assert_eq!(world.receipt_ids().await, reference.receipt_ids().await);
}

async fn an_unreadable_staged_row_is_listed_and_holds_up_no_other_trace(engine: Engine) {
    let world = World::new(engine).await;
    world.site.set_outage(true);
    assert_eq!(world.exporter().send(&shop::traffic()).await.unwrap().status, 503);
    world.site.set_outage(false);
    // The short trace, which is read whole.
    let damage = "INSERT INTO fragments (trace_id, digest, body, staged_at, compiled)
                  SELECT trace_id, trace_id, trace_id, 0, 1 FROM traces ORDER BY spans LIMIT 1";
    world.database.execute(damage).await.unwrap();

    let publisher = world.site.publisher(world.database.open().await);
    let drained = drain(&publisher, Some(world.site.notary.clone()), 100).await.unwrap();
    assert_eq!((drained.published > 0, drained.failed), (true, 1));
    assert_eq!(world.refusal_codes().await, ["UNREADABLE_ROW"]);

    // Nothing was thrown away, so the trace is finished once the row is mended.
    world
        .database
        .execute("DELETE FROM fragments WHERE staged_at = 0; UPDATE fragments SET staged_at = 1")
        .await
        .unwrap();
    let rest = drain(&publisher, Some(world.site.notary.clone()), 100).await.unwrap();
    assert_eq!((drained.published + rest.published, rest.failed), (6, 0));
}

async fn a_claimed_asset_matches_a_later_change_and_its_ingestion_makes_no_second_receipt(engine: Engine) {
    let (world, ledger) = (World::new(engine).await, shop::dataset("ledger"));
    let run = [pinned_agent(1, "support").reading("dataset", ledger.as_str())];
    world.send(&run).await;
    let first = world.decision("support").await;
    assert!(first.unproven.contains(&Unproven::UnverifiedUrn));
    world.site.ingest(ledger.clone(), &["balance"]).await.unwrap();
    world.send(&run).await;
    assert_eq!(world.receipt_ids().await, [first.receipt]);

    let (store, change) = (&world.replica.store, Change::declared(ledger, vec![], None, at(9999), "wrong".into()));
    store.record_changes(vec![Reach::new(change)], &[]).await.unwrap();
    let leases = store.claim(Duty::Assessment, Due::Now, 1, std::time::Duration::from_mins(1)).await.unwrap();
    while store.assess_page(&leases[0], 10).await.unwrap() {}
    assert_eq!(world.decision("support").await.standing().state, State::Stale);
}

async fn a_trace_past_its_limit_is_refused_and_costs_no_other(engine: Engine) {
    let world = World::with(engine, Guard::OPEN, Limits { max_trace_spans: 10, ..Limits::default() }).await;
    let steps = |ids: std::ops::Range<u64>| ids.map(|id| span(id, "step").under(1)).collect::<Vec<_>>();
    let first = [steps(2..9), vec![agent(1, "support")]].concat();
    world.send(&first).await;
    // A redelivery takes no more room.
    world.send(&first).await;

    let (spans, cause) = world.refused(&[steps(20..25), vec![agent(1, "other").in_trace(2)]].concat()).await;
    assert!(spans == 5 && cause.contains("--max-trace-spans"), "{cause}");
    assert!(world.decision("support").await.unproven.contains(&Unproven::SpanRefused));
    assert!(!world.decision("other").await.unproven.contains(&Unproven::SpanRefused));
    let at_most_two = "CREATE TABLE probe (n bigint CHECK (n = 2)); INSERT INTO probe SELECT count(*) FROM fragments";
    world.database.execute(at_most_two).await.expect("the excess is not kept");
}
