//! What blocks a replay, how corrections meet evidence, and what the agent is given.

use glassbox_dbom::receipt::{Eligibility, EvidenceState, RunStatus};
use glassbox_dbom::{Callee, Digest, Name, Unproven, value_digest};
use glassbox_replay::{Obstacle, Substitution};
use glassbox_test_support::{Decision, clock, dataset};
use serde_json::{Value, json};

use crate::fixture::{bundle, bundle_of, decision};

fn check(decision: &Decision, unproven: &[Unproven]) -> Result<(), Obstacle> {
    Obstacle::check(&decision.0, &unproven.iter().copied().collect())
}

/// The application's store, which has every value but the wrong total.
fn fetch(digest: &Digest) -> Result<Value, Obstacle> {
    let mut values = [json!("run-1"), json!(12), json!(7)].into_iter();
    values.find(|value| value_digest(value) == *digest).ok_or(Obstacle::ValueUnavailable("gone".to_owned()))
}

#[test]
fn only_an_eligible_decision_is_replayed() {
    use Eligibility::{DryRunOnly, NotEvaluated, RequiresApproval, Unreplayable};
    for eligibility in [RequiresApproval, DryRunOnly, Unreplayable, NotEvaluated] {
        let decision = decision().with(|payload| payload.replay.eligibility = eligibility);
        assert!(matches!(check(&decision, &[]), Err(Obstacle::NotEligible(_))));
    }
}

#[test]
fn only_a_run_that_reached_a_decision_is_replayed() {
    let ended = |status| check(&decision().with(|payload| payload.run.status = status), &[]);
    assert_eq!([RunStatus::Succeeded, RunStatus::Abstained].map(ended), [Ok(()), Ok(())]);
    assert_eq!([RunStatus::Failed, RunStatus::Cancelled].map(ended), [const { Err(Obstacle::RunUnfinished) }; 2]);
}

#[test]
fn a_gap_blocks_a_replay_if_it_could_hide_an_effect_or_an_input() {
    use Unproven as U;
    for gap in [
        U::RunNotProvenWhole,
        U::SpansMissing,
        U::SpanRefused,
        U::UnresolvedDependency,
        U::DigestMissing,
        U::PinsMissing,
    ] {
        assert_eq!(check(&decision(), &[U::UnverifiedUrn, gap]), Err(Obstacle::Unproven(gap)));
    }
    assert_eq!(check(&decision(), &[U::UnverifiedUrn, U::FieldLineageIncomplete]), Ok(()));
}

#[test]
fn a_correction_names_a_field_or_an_evidence_id() {
    let substitution = Substitution { original: Some(value_digest(&json!(10))), corrected: value_digest(&json!(12)) };
    assert_eq!(bundle().substitutions, [(Name::new("e0"), substitution)].into());
    assert_eq!(bundle().source, decision().receipt().id());
    assert_eq!(bundle_of(&decision(), &["e0"], &json!({"e0": 12, "cost": "keep"})), Ok(bundle()));
    assert_ne!(bundle_of(&decision(), &["e0"], &json!({"e0": 13, "cost": "keep"})).unwrap().id(), bundle().id());
}

#[test]
fn evidence_that_is_named_after_its_field_can_be_corrected() {
    let decision = decision().with(|payload| payload.evidence[0].evidence_id = Name::new("total"));
    assert_eq!(bundle_of(&decision, &["total"], &json!({"total": 12, "cost": "keep"})).unwrap().substitutions.len(), 1);
}

#[test]
fn corrections_must_cover_the_finding_and_all_be_used() {
    let cases = [
        (json!({}), Obstacle::CorrectionMissing("total".to_owned())),
        (json!({"e1": 8}), Obstacle::CorrectionMissing("total".to_owned())),
        (json!({"total": 12, "totl": 12}), Obstacle::CorrectionUnused("total".to_owned())),
    ];
    for (values, obstacle) in cases {
        assert_eq!(bundle_of(&decision(), &["e0"], &values), Err(obstacle), "{values}");
    }
    assert!(matches!(
        bundle_of(&decision(), &["e0"], &json!({"total": 12, "e0": 13})),
        Err(Obstacle::CorrectionAmbiguous(..))
    ));
}

#[test]
fn a_field_corrects_several_reads_only_if_they_saw_one_value() {
    let correct = |second: i32, values| bundle_of(&decision().sees("orders", "total", second), &["e0", "e2"], &values);
    assert_eq!(correct(10, json!({"total": 12, "cost": "keep"})).unwrap().substitutions.len(), 2);
    assert_eq!(
        correct(99, json!({"total": 12, "cost": "keep"})),
        Err(Obstacle::CorrectionAmbiguous("total".to_owned(), "e0, e2".to_owned()))
    );
    assert_eq!(correct(99, json!({"e0": 12, "e2": 98, "cost": "keep"})).unwrap().substitutions.len(), 2);
}

#[test]
fn the_agent_is_given_its_input_and_its_reads_as_corrected() {
    let expected = json!({
        "protocol": "glassbox.replay.v1", "agent": "pricer", "input": "run-1",
        "evidence": [
            {"id": "e0", "asset": dataset("orders"), "field": "total", "value": 12, "corrected": true},
            {"id": "e1", "asset": dataset("products"), "field": "cost", "value": 7},
        ],
        "calls": [],
    });
    assert_eq!(bundle().request(&decision().0, fetch), Ok(expected));
}

#[test]
fn no_request_is_made_without_every_value_that_was_observed() {
    let request = |decision: Decision| bundle().request(&decision.0, fetch);
    let unrecorded = decision().with(|payload| payload.evidence[1].representation_digest = None);
    assert_eq!(request(unrecorded.clone()), Err(Obstacle::EvidenceUnrecorded("cost".to_owned())));
    assert_eq!(request(decision().claiming(|claims| claims.input_digest = None)), Err(Obstacle::InputUnrecorded));
    assert!(matches!(request(decision().sees("products", "name", "lost")), Err(Obstacle::ValueUnavailable(_))));

    let declared = unrecorded.with(|payload| payload.evidence[1].state = EvidenceState::Declared);
    assert_eq!(request(declared).unwrap()["evidence"].as_array().unwrap().len(), 1);
}

const LOOKUP: (Callee, &str) = (Callee::Tool, "lookup");

/// It looks up the cost, and then the total, with one tool.
fn through_a_tool() -> Decision {
    decision().answered(LOOKUP, &json!("cost"), &json!(7), &[1]).answered(LOOKUP, &json!("total"), &json!(10), &[0])
}

#[test]
fn what_a_tool_read_is_corrected_by_the_result_of_the_call_that_read_it() {
    let correct = |values| bundle_of(&through_a_tool(), &["e0"], &values);
    assert_eq!(correct(json!({})), Err(Obstacle::CorrectionMissing("lookup".to_owned())));
    assert_eq!(correct(json!({"total": 12})), Err(Obstacle::CorrectionUnused("lookup".to_owned())));
    assert_eq!(correct(json!({"lookup#1": 12})), Err(Obstacle::CorrectionMissing("lookup".to_owned())));
    assert_eq!(correct(json!({"lookup": 12})), correct(json!({"lookup#2": 12})));

    let request = correct(json!({"lookup": 12})).unwrap().request(&through_a_tool().0, fetch).unwrap();
    let arguments = |text: &str| value_digest(&text.into());
    let calls = json!([
        {"kind": "tool", "name": "lookup", "arguments": arguments("cost"), "result": 7},
        {"kind": "tool", "name": "lookup", "arguments": arguments("total"), "result": 12, "corrected": true},
    ]);
    assert_eq!((&request["evidence"], &request["calls"]), (&json!([]), &calls));
}

#[test]
fn calls_with_different_arguments_are_corrected_one_by_one() {
    let correct = |values| bundle_of(&through_a_tool(), &["e0", "e1"], &values);
    assert!(matches!(correct(json!({"lookup": 12})), Err(Obstacle::CorrectionAmbiguous(..))));
    assert_eq!(correct(json!({"lookup#1": 8})), Err(Obstacle::CorrectionMissing("lookup#2".to_owned())));
    assert!(correct(json!({"lookup#1": 8, "lookup#2": 12})).is_ok());
}

#[test]
fn the_answer_of_a_model_that_is_itself_recalled_is_not_reused() {
    let decision = decision().answered((Callee::Model, "gpt"), &json!("prompt"), &json!("yes"), &[]);
    assert_eq!(bundle_of(&decision, &["gpt"], &json!({})), Err(Obstacle::CorrectionMissing("gpt".to_owned())));
}

#[test]
fn a_read_that_follows_a_correction_is_corrected_or_vouched_for() {
    assert_eq!(bundle_of(&decision(), &["e0"], &json!({"total": 12})), Err(Obstacle::ReadMayDepend("cost".to_owned())));
    assert_eq!(bundle_of(&decision(), &["e1"], &json!({"cost": 8})).unwrap().substitutions.len(), 1);
}

#[test]
fn what_may_be_the_same_data_is_answered_for_although_the_finding_does_not_name_it() {
    let summing =
        |urn| through_a_tool().reads(&urn, clock("10:00")).answered((Callee::Tool, "sum"), &json!(0), &json!(99), &[2]);
    let correct = |decision: &Decision| bundle_of(decision, &["e0"], &json!({"lookup": 12})).err();
    let (missing, other) = (Some(Obstacle::CorrectionMissing("sum".to_owned())), dataset("orders").field("tax"));
    assert_eq!(correct(&summing(other.clone())), None);
    assert_eq!(correct(&summing(dataset("orders"))), missing);
    assert_eq!(correct(&summing(other.clone()).claiming(|claims| claims.complete_field_lineage.clear())), missing);
    assert_eq!(correct(&summing(other).with(|it| it.evidence[2].state = EvidenceState::Declared)), missing);
}

#[test]
fn a_hold_that_may_lie_inside_a_recorded_answer_is_not_replayed() {
    let correct = |decision: Decision| bundle_of(&decision, &[], &json!({})).err();
    assert_eq!(correct(decision()), None);
    let parent = decision().claiming(|claims| claims.child_runs.extend([Name::new("child")]));
    let successor = decision().with(|payload| payload.replay.prior_receipt_digest = Some(Digest::UNKNOWN.into()));
    assert_eq!([parent, successor].map(correct), [const { Some(Obstacle::CauseUnlocated) }; 2]);
}
