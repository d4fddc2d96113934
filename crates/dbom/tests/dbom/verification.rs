//! A sealed receipt verifies, and no edit of one does.

use glassbox_dbom::receipt::{CaptureMethod, EvidenceState};
use glassbox_dbom::{Check, Claims, Payload, Receipt, TrustMode, Unproven, verify};
use glassbox_test_support::{Decision, clock, policy, signer};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::canonical::any_json;

fn decision() -> Decision {
    glassbox_test_support::decision("run-1")
        .sees("orders", "total", 10)
        .sees("orders", "status", "paid")
        .calls("lookup")
}

fn document() -> Value {
    json!(decision().receipt())
}

fn failures(text: impl AsRef<[u8]>) -> Vec<Check> {
    verify(text.as_ref()).failures.iter().map(|failure| failure.check).collect()
}

/// The JSON pointer of `value` and of everything in it.
fn pointers(value: &Value, here: String) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(name, member)| (name.clone(), member)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    let mut all: Vec<_> =
        children.into_iter().flat_map(|(name, child)| pointers(child, format!("{here}/{name}"))).collect();
    all.push(here);
    all
}

/// Values that differ from `value` a little, or in kind.
fn edits(value: &Value) -> Vec<Value> {
    let mut edits = vec![Value::Null, json!(0), json!(false), json!(""), json!([]), json!({}), json!([value])];
    match value {
        Value::String(text) => {
            edits.extend([format!("{text} "), text.to_uppercase(), text.replace('0', "1")].map(Value::from))
        }
        Value::Array(items) => {
            edits.extend([items.iter().rev().cloned().collect(), [&items[..], items].concat().into()])
        }
        Value::Object(members) => {
            edits.extend(
                members.keys().map(|gone| members.clone().into_iter().filter(|(name, _)| name != gone).collect()),
            );
            edits.push(members.clone().into_iter().chain([("added".to_owned(), Value::Null)]).collect());
            edits.push(members.values().cloned().collect());
        }
        _ => {}
    }
    edits.retain(|edit| edit != value);
    edits
}

#[test]
fn a_sealed_receipt_verifies_in_any_layout_and_reads_back() {
    let receipt = decision().receipt();
    let report = verify(&receipt.to_json());
    assert_eq!(
        (report.is_valid(), report.receipt_id, report.ended_at),
        (true, Some(receipt.id()), Some(clock("10:00")))
    );
    assert_eq!(failures(format!("{:#}", document())), []);
    assert_eq!(serde_json::from_slice::<Receipt>(&receipt.to_json()).unwrap(), receipt);
}

#[test]
fn the_id_does_not_depend_on_who_signs() {
    assert_eq!(Receipt::seal(decision().0, &[&signer("a"), &signer("b")]).id(), decision().receipt().id());
}

#[test]
fn every_edit_of_every_member_is_caught() {
    let (original, policy) = (document(), policy(1, &["receipts"]));
    for pointer in pointers(&original, String::new()) {
        for edit in edits(original.pointer(&pointer).unwrap()) {
            let mut edited = original.clone();
            *edited.pointer_mut(&pointer).unwrap() = edit.clone();
            let report = verify(edited.to_string().as_bytes());
            // The format leaves the key id unsigned, so only the policy can tell that it changed.
            assert!(!report.is_valid() || pointer.ends_with("/key_id"), "{pointer} = {edit}");
            assert!(!policy.judge(&report, TrustMode::Historical, clock("12:00")).is_trusted(), "{pointer} = {edit}");
        }
    }
}

#[test]
fn a_report_names_the_checks_that_fail() {
    let zeros = "0".repeat(64);
    let cases: [(&str, Value, &[Check]); 6] = [
        ("/agent/id", json!("other"), &[Check::PayloadDigest, Check::ReceiptId, Check::Signature]),
        (
            "/output/kind",
            json!("other"),
            &[Check::PayloadDigest, Check::ReceiptId, Check::MerkleRoot, Check::Signature],
        ),
        ("/receipt_id", json!(format!("gbx:receipt:sha256:{zeros}")), &[Check::ReceiptId]),
        ("/integrity/merkle_root/value", json!(zeros), &[Check::MerkleRoot]),
        ("/integrity/signatures", json!([]), &[Check::SignatureRequired]),
        ("/integrity/canonicalization", json!("NONE"), &[Check::Schema]),
    ];
    for (pointer, value, expected) in cases {
        let mut edited = document();
        *edited.pointer_mut(pointer).unwrap() = value;
        assert_eq!(failures(edited.to_string()), expected, "{pointer}");
    }
}

#[test]
fn a_text_that_others_would_read_differently_is_refused() {
    let repeated = document().to_string().replacen('{', r#"{"spec_version":"9","#, 1);
    assert_eq!(failures(repeated), [Check::Canonicalization]);

    let counting =
        |count: u64| decision().with(|payload| drop(payload.extensions.insert("x.count".into(), count.into())));
    assert_eq!(failures(counting(1 << 53).receipt().to_json()), []);
    assert_eq!(failures(counting((1 << 53) + 1).receipt().to_json()), [Check::Canonicalization]);
}

#[test]
fn a_signed_payload_must_still_keep_the_formats_rules() {
    let faults: [fn(&mut Payload); 6] = [
        |payload| payload.evidence[0].source_span_id = None,
        |payload| payload.evidence[0].observed_at = None,
        |payload| payload.evidence[0].provenance.capture_method = CaptureMethod::OwnerDeclaration,
        |payload| payload.evidence[0].provenance.confidence = Some(2.into()),
        |payload| payload.evidence[0].state = EvidenceState::Inferred,
        |payload| drop(payload.extensions.insert("Bad.Name".into(), Value::Null)),
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        assert_eq!(failures(decision().with(fault).receipt().to_json()), [Check::Schema], "fault {index}");
    }
}

#[test]
fn claims_that_are_absent_or_not_understood_prove_nothing() {
    assert!(Claims::of(&decision().0).unproven.is_empty());
    let absent = decision().with(|payload| payload.extensions.clear());
    let newer = decision().with(|payload| payload.extensions["glassbox.unproven"] = json!(["SOMETHING_NEW"]));
    for decision in [absent, newer] {
        assert_eq!(Claims::of(&decision.0).unproven, [Unproven::RunNotProvenWhole].into());
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn whatever_is_sealed_verifies(extension in any_json(), reads in 0..9) {
        let read = |decision: Decision, index: i32| decision.sees("orders", "total", index);
        let mut decision = (0..reads).fold(glassbox_test_support::decision("run-1"), read);
        decision.0.extensions.insert("x.any".into(), extension);
        prop_assert_eq!(failures(decision.receipt().to_json()), []);
    }

    #[test]
    fn no_changed_byte_is_trusted(place: prop::sample::Index, flip in 1..=u8::MAX) {
        let mut text = decision().receipt().to_json();
        *place.get_mut(&mut text) ^= flip;
        prop_assert!(!policy(1, &["receipts"]).judge(&verify(&text), TrustMode::Admission, clock("12:00")).is_trusted());
    }
}
