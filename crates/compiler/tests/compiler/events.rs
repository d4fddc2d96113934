//! Runtime events, compiled without an exporter.

use glassbox_compiler::{Config, RuntimeEvents, Settings, assemble, reduce};
use glassbox_dbom::receipt::{ActionStatus, Eligibility};
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{DIGEST, MARKER, span_id};
use serde_json::{Value, json};

use crate::outcome::{Outcome, calls, reads};

/// A run that starts, reads, attempts a refund, finishes it, and ends.
fn story() -> Vec<Value> {
    let action = |status| {
        json!({"tool.id": "refund", "action.effect": "REVERSIBLE", "action.status": status,
               "action.input_digest": DIGEST, "action.idempotency_key": MARKER, "metadata": {"note": MARKER}})
    };
    let read = json!({"evidence.entity_type": "dataset", "evidence.state": "OBSERVED", "evidence.role": "INPUT",
                      "evidence.capture_method": "SDK_EVENT", "datahub.urn": shop::dataset("orders"),
                      "datahub.schema_field_urn": null});
    let steps = [
        ("run.started", 1, json!({"run.status": "STARTED"})),
        ("evidence.observed", 2, read),
        ("action.attempted", 3, action("ATTEMPTED")),
        ("action.finished", 3, action("SUCCEEDED")),
        ("run.finished", 1, json!({"run.status": "SUCCEEDED", "output.digest": DIGEST})),
    ];
    let event = |((kind, span, attributes), sequence): (_, u64)| {
        json!({
            "spec_version": "0.1.0", "sequence": sequence, "occurred_at": format!("2026-03-01T10:00:0{sequence}Z"),
            "kind": format!("glassbox.{kind}"), "trace_id": "1".repeat(32), "span_id": span_id(span),
            "parent_span_id": (span > 1).then(|| span_id(1)), "run_id": "run-1", "parent_run_id": null,
            "agent.id": "support", "workflow.id": "shop", "attributes": attributes,
        })
    };
    steps.into_iter().zip(1..).map(event).collect()
}

/// The outcome of these events of the story, one to a line.
fn outcome(kept: &[usize]) -> Outcome {
    let lines: Vec<_> = kept.iter().map(|&index| story()[index].to_string()).collect();
    parsed(&lines.join("\n"))
}

fn parsed(text: &str) -> Outcome {
    let events = RuntimeEvents::parse(text.as_bytes()).unwrap();
    Outcome(assemble(&reduce(events.spans(), &Settings::default(), &Config::default()).fragments))
}

#[test]
fn events_give_one_receipt_in_any_order_and_either_form() {
    let payload = parsed(&json!(story()).to_string()).of("support");

    assert_eq!((calls(&payload), reads(&payload)), (vec!["refund"], vec!["orders".to_owned()]));
    assert_eq!(payload.evidence[0].evidence_id.as_str(), format!("gbx:evidence:{}", span_id(2)));
    assert_eq!(payload.replay.eligibility, Eligibility::RequiresApproval);
    assert_eq!(outcome(&[4, 1, 3, 1, 0, 2, 4]).of("support"), payload);
}

#[test]
fn an_attempt_with_no_finish_stays_attempted_and_blocks_replay() {
    let payload = outcome(&[0, 1, 2, 4]).of("support");
    assert_eq!(payload.actions[0].status, ActionStatus::Attempted);
    assert_eq!(payload.replay.eligibility, Eligibility::Unreplayable);
}

#[test]
fn a_run_that_lacks_its_start_or_its_end_is_reported() {
    for (kept, cause) in [([0, 1, 2, 3], "never arrived"), ([1, 2, 3, 4], "no start time")] {
        let outcome = outcome(&kept);
        assert!(outcome.agents().is_empty() && outcome.refusals()[0].contains(cause), "{:?}", outcome.refusals());
    }
    assert_eq!(outcome(&[1]).0.unfinished[0].run_id.as_ref().unwrap().as_str(), "run-1");
}

#[test]
fn an_error_gives_the_place_and_quotes_nothing() {
    let text = format!("{}\n{}", story()[0], story()[1].to_string().replace("0.1.0", MARKER));
    let message = RuntimeEvents::parse(text.as_bytes()).err().unwrap().to_string();
    assert!(message.starts_with("line 2") && !message.contains(MARKER), "{message}");
}
