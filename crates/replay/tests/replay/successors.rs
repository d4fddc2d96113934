//! The receipt that a replay leaves, and the record that links it to the old one.

use glassbox_dbom::receipt::{CaptureMethod, EvidenceState, RunStatus};
use glassbox_dbom::{Callee, Claims, Digest, Name, Receipt, value_digest, verify};
use glassbox_replay::{Adoption, Execution, Isolation, Limits, Obstacle, Supersession};
use glassbox_test_support::{Decision, clock, dataset};
use serde_json::{Value, json};

use crate::fixture::{approval, authorize, bundle, bundle_of, decision, image, plan};

/// Replays `source` from 12:00 to 12:01, with its total corrected, to give `output`.
fn replay(source: &Decision, output: &str) -> Receipt {
    replay_with(source, &json!({"total": 12, "cost": "keep"}), output)
}

fn replay_with(source: &Decision, values: &Value, output: &str) -> Receipt {
    let isolation = Isolation {
        runtime: "DOCKER_CONTAINER",
        image: image("v1"),
        observed_image_id: "sha256:local".to_owned(),
        architecture: "x86_64".to_owned(),
        uid: 65534,
        limits: Limits::default(),
    };
    let output = value_digest(&output.into());
    let execution = Execution { isolation: &isolation, started_at: clock("12:00"), ended_at: clock("12:01"), output };
    let bundle = bundle_of(source, &["e0"], values).unwrap();
    let authorized = authorize(&approval(&["ada"]), 1).unwrap();
    Decision(execution.successor(&source.receipt(), &bundle, &authorized)).receipt()
}

#[test]
fn a_successor_is_a_valid_receipt_that_points_to_its_source_and_its_consent() {
    let successor = replay(&decision(), "reject");
    assert!(verify(&successor.to_json()).is_valid());

    let payload = successor.payload();
    assert_eq!(payload.replay.prior_receipt_digest, Some(decision().receipt().id().0.into()));
    assert_eq!(payload.run.parent_run_id.as_deref(), Some("run-1"));
    assert_eq!(payload.output.digest.value, value_digest(&json!("reject")));
    let record = &payload.extensions["glassbox.replay"];
    assert_eq!(
        json!([
            record["bundle"],
            record["plan"],
            record["approval"],
            record["approvers"],
            record["isolation"]["image"]
        ]),
        json!([bundle().id(), plan().id(), approval(&[]).statement.id(), ["ada"], image("v1")]),
    );
}

#[test]
fn a_successor_claims_no_call_that_the_replay_did_not_make() {
    let successor = replay(&decision().claiming(|claims| claims.child_runs.extend([Name::new("child")])), "reject");
    assert!(successor.payload().actions.is_empty());
    assert!(Claims::of(successor.payload()).child_runs.is_empty());
}

#[test]
fn corrected_evidence_is_dated_at_planning_and_the_rest_is_untouched() {
    let successor = replay(&decision(), "reject");
    let evidence = &successor.payload().evidence;
    assert_eq!(evidence[0].observed_at.as_ref().unwrap().instant(), plan().planned_at);
    assert_eq!(evidence[0].representation_digest, Some(value_digest(&json!(12)).into()));
    assert_eq!(evidence[1], decision().0.evidence[1]);
}

#[test]
fn a_declared_read_that_is_corrected_becomes_validly_observed() {
    let declared = decision().with(|payload| {
        let evidence = &mut payload.evidence[0];
        (evidence.state, evidence.provenance.capture_method) =
            (EvidenceState::Declared, CaptureMethod::OwnerDeclaration);
        (evidence.source_span_id, evidence.observed_at, evidence.representation_digest) = (None, None, None);
    });
    let successor = replay(&declared, "reject");
    assert_eq!(successor.payload().evidence[0].state, EvidenceState::Observed);
    assert!(verify(&successor.to_json()).is_valid());
}

#[test]
fn a_successor_can_be_replayed_in_turn_and_remembers_every_correction() {
    let earlier = Digest::of("earlier campaign");
    let first = replay(&decision().claiming(|claims| claims.corrected_for.extend([earlier])), "reject");
    let second = replay(&Decision(first.payload().clone()), "approve");
    assert_ne!(second.payload().run.run_id, first.payload().run.run_id);
    assert_eq!(Claims::of(second.payload()).corrected_for, [earlier, plan().campaign.0].into());
}

#[test]
fn a_supersession_says_whether_the_output_changed() {
    let (source, authorized) = (decision().receipt(), authorize(&approval(&["ada"]), 1).unwrap());
    let supersede = |output| Supersession::new(&source, &replay(&decision(), output), bundle().id(), &authorized, None);
    let (same, changed) = (supersede("approve"), supersede("reject"));
    assert_eq!((same.output_changed, changed.output_changed), (false, true));
    assert_eq!(
        (changed.source, changed.successor, changed.created_at),
        (source.id(), replay(&decision(), "reject").id(), clock("12:01"))
    );
    assert_ne!(same.id(), changed.id());
}

#[test]
fn a_corrected_call_replaces_its_result_and_renews_only_the_read_that_was_wrong() {
    let source = decision().answered((Callee::Tool, "lookup"), &json!(1), &json!([10, 7]), &[0, 1]);
    let successor = replay_with(&source, &json!({"lookup": [12, 7]}), "reject");
    assert!(verify(&successor.to_json()).is_valid());
    assert_eq!(Claims::of(successor.payload()).calls[0].result, Some(value_digest(&json!([12, 7]))));
    let evidence = &successor.payload().evidence;
    assert_eq!(
        (evidence[0].observed_at.as_ref().unwrap().instant(), evidence[0].representation_digest),
        (plan().planned_at, None)
    );
    assert_eq!(evidence[1], source.0.evidence[1]);
}

#[test]
fn only_a_later_finished_run_of_the_same_agent_can_be_adopted() {
    let fresh = |time| glassbox_test_support::decision("run-2").reads(&dataset("orders"), clock(time));
    let adopt = |run: Decision| Adoption::new(&decision().receipt(), &run.receipt(), clock("11:00"));
    assert_eq!(adopt(fresh("11:00")).unwrap().by_run, Name::new("run-2"));
    for (run, why) in [
        (fresh("12:00").by("shipper"), "is another agent's"),
        (fresh("12:00").with(|payload| payload.run.status = RunStatus::Failed), "did not finish"),
        (fresh("10:00"), "began before the held one ended"),
        (fresh("10:59"), "began before the change"),
    ] {
        assert_eq!(adopt(run), Err(Obstacle::SuccessorUnfit(why)));
    }
}
