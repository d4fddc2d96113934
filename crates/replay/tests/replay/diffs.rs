//! Comparing outputs.

use glassbox_dbom::{Name, value_digest};
use glassbox_replay::{Comparison, Diff, Policy, PolicyError};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixture::seeded;

fn policy(rules: &Value) -> Result<Policy, PolicyError> {
    Policy::parse(
        json!({"name": "quotes", "version": "1.0.0", "output_kind": "quote", "rules": rules}).to_string().as_bytes(),
    )
}

fn lenient() -> Comparison {
    let rules = json!([
        {"rule_id": "price", "kind": "NUMERIC_TOLERANCE", "path": "/price", "absolute_tolerance": "0.1"},
        {"rule_id": "tags", "kind": "UNORDERED_COLLECTION", "path": "/tags"},
    ]);
    Comparison { policy: policy(&rules).unwrap(), shown_keys: ["owed/by".to_owned()].into() }
}

fn diff(comparison: &Comparison, before: &Value, after: &Value) -> Diff {
    comparison.diff(&Name::new("quote"), before, after)
}

#[test]
fn a_policy_excuses_only_what_its_rules_cover() {
    let before = json!({"price": 1.0, "tags": ["a", "b"]});
    for (after, equivalent) in [
        (json!({"price": 1.1, "tags": ["b", "a"]}), true),
        (json!({"price": 1.11, "tags": ["a", "b"]}), false),
        (json!({"price": "1.0", "tags": ["a", "b"]}), false),
        (json!({"price": 1, "tags": ["a", "a"]}), false),
        (json!({"price": 1, "tags": ["a", "b"], "note": null}), false),
    ] {
        assert_eq!(diff(&lenient(), &before, &after).is_equivalent(), equivalent, "{after}");
    }
}

#[test]
fn a_policy_for_another_kind_of_output_excuses_nothing() {
    let diff =
        lenient().diff(&Name::new("refund"), &json!({"price": 1, "tags": []}), &json!({"price": 1.01, "tags": []}));
    assert_eq!((diff.is_equivalent(), diff.policy), (false, Policy::default().id()));
}

#[test]
fn a_path_shows_only_the_keys_that_the_plan_names() {
    let owed = |amount: i32| json!({"price": amount, "owed/by": {"secret@example.com": [amount, "secret"]}});
    let diff = diff(&lenient(), &owed(1), &owed(2));
    assert_eq!(diff.differences.iter().map(|it| &it.path).collect::<Vec<_>>(), ["/owed~1by/*/0", "/price"]);
    assert!(!json!(diff).to_string().contains("secret"));
}

#[test]
fn every_difference_is_counted_and_few_are_listed() {
    let diff = diff(&Comparison::default(), &vec![0; 1000].into(), &vec![1; 1000].into());
    assert_eq!((diff.count, diff.differences.len()), (1000, 32));
}

#[test]
fn a_faulty_policy_is_refused_with_its_cause() {
    let rule = |id, path| json!({"rule_id": id, "kind": "UNORDERED_COLLECTION", "path": path});
    for (rules, cause) in [
        (json!([]), "1 to 128"),
        (json!([rule("a", "price")]), "rules[0].path: expected a JSON Pointer"),
        (json!([rule("a", "/x"), rule("a", "/y")]), "used twice"),
        (json!([rule("a", "/x/0"), rule("b", "/x"), rule("c", "/x-y")]), "rule a: its path"),
        (json!([{"rule_id": "a", "kind": "NUMERIC_TOLERANCE", "path": ""}]), "needs an absolute"),
        (
            json!([{"rule_id": "a", "kind": "NUMERIC_TOLERANCE", "path": "", "absolute_tolerance": "1e999"}]),
            "a decimal",
        ),
        (json!([{"rule_id": "a", "kind": "NUMERIC_TOLERANCE", "path": "", "tolerance": "1"}]), "unknown field"),
    ] {
        let error = policy(&rules).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop::sample::select(vec![json!(null), json!(true), json!(1), json!(1.0), json!(2), json!("1")]);
    scalar.prop_recursive(3, 12, 3, |inner| {
        let array = prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from);
        array.boxed().prop_union(prop::collection::vec(("[ab]", inner), 0..3).prop_map(Value::from_iter).boxed())
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn without_rules_outputs_are_equivalent_exactly_when_their_digests_are_equal(a in values(), b in values()) {
        let (there, back) = (diff(&Comparison::default(), &a, &b), diff(&Comparison::default(), &b, &a));
        prop_assert_eq!(there.is_equivalent(), value_digest(&a) == value_digest(&b));
        prop_assert_eq!(there.count, back.count);
        prop_assert!(diff(&lenient(), &a, &a).is_equivalent());
    }
}
