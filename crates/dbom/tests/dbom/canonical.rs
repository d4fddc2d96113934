//! One meaning for each JSON text, and one text for each meaning.

use glassbox_dbom::json::{JsonError, canonical, parse};
use glassbox_dbom::{Digest, value_digest};
use proptest::prelude::*;
use serde_json::{Value, json};

fn canonical_text(text: &str) -> String {
    String::from_utf8(canonical(&parse(text.as_bytes()).unwrap())).unwrap()
}

pub fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((any::<String>(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn keys_are_sorted_by_their_utf16_units() {
    let sorted = canonical_text(r#"{"\ufb33": 1, "\ud83d\ude00": 2, "a": 3, "\r": 4, "B": 5, "a b": 6, "\"": 7}"#);
    assert_eq!(sorted, "{\"\\r\":4,\"\\\"\":7,\"B\":5,\"a\":3,\"a b\":6,\"\u{1f600}\":2,\"\u{fb33}\":1}");
}

#[test]
fn numbers_are_written_as_ecmascript_writes_them() {
    let cases = [
        ("-0", "0"),
        ("-0.0", "0"),
        ("1.0", "1"),
        ("1e20", "100000000000000000000"),
        ("100000000000000000000", "100000000000000000000"),
        ("1e21", "1e+21"),
        ("0.000001", "0.000001"),
        ("1E-7", "1e-7"),
        ("333333333.33333329", "333333333.3333333"),
        ("5e-324", "5e-324"),
        ("9007199254740991", "9007199254740991"),
    ];
    for (given, written) in cases {
        assert_eq!(canonical_text(given), written, "{given}");
    }
}

#[test]
fn strings_are_escaped_only_where_they_must_be() {
    assert_eq!(canonical_text(r#""\u000F\u000a\/\u20ac\u007f\\""#), "\"\\u000f\\n/€\u{7f}\\\\\"");
}

#[test]
fn text_without_one_meaning_is_refused_and_not_quoted() {
    let deep = "[".repeat(100_000);
    let texts = [
        r#"{"secret": 1, "secret": 1}"#,
        r#"[{"secret": 1, "\u0073ecret": 2}]"#,
        r#""secret \ud800""#,
        r#""secret" "secret""#,
        "secret",
        "1e999",
        "",
        &deep,
    ];
    for text in texts {
        let error = parse(text.as_bytes()).unwrap_err();
        assert!(matches!(error, JsonError::Malformed(_)) && !error.to_string().contains("secret"), "{error}");
    }
}

#[test]
fn an_integer_is_read_exactly_or_not_at_all() {
    assert_eq!(parse(b"18446744073709551615").unwrap(), u64::MAX);
    assert_eq!(parse(b"-9223372036854775808").unwrap(), i64::MIN);
    assert!(parse(br#"["\"18446744073709551617", 0.18446744073709551617]"#).is_ok());
    for text in ["18446744073709551617", "[-9223372036854775809]", r#"{"\\":100000000000000000001}"#] {
        assert!(matches!(parse(text.as_bytes()), Err(JsonError::LongInteger)), "{text}");
    }
}

#[test]
fn a_byte_order_mark_is_passed_over() {
    assert_eq!(canonical_text("\u{feff}[ 1 ]\r\n"), "[1]");
}

#[test]
fn values_that_would_round_alike_have_different_digests() {
    assert_ne!(value_digest(&json!([1_u64 << 53])), value_digest(&json!([(1_u64 << 53) + 1])));
    assert_eq!(value_digest(&json!(1)), value_digest(&json!(1.0)));
}

#[test]
fn a_digest_is_sha256_of_its_domain_and_parts() {
    assert_eq!(Digest::of("abc").to_string(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(Digest::of_parts("domain", &[b"a", b"b"]), Digest::of("domain\0a\0b"));
    assert_eq!(value_digest(&json!({"b": 1, "a": 2})), Digest::of("glassbox.runtime.value.v1\0{\"a\":2,\"b\":1}"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_canonical_form_is_its_own_and_ignores_layout(value in any_json()) {
        let written = canonical(&value);
        prop_assert_eq!(&canonical(&parse(&written).unwrap()), &written);
        prop_assert_eq!(&canonical(&parse(format!("{value:#}").as_bytes()).unwrap()), &written);
    }

    #[test]
    fn another_implementation_writes_the_same(value in any_json(), names in any::<[String; 4]>(), number: i64) {
        let members: serde_json::Value = names.into_iter().map(|name| (name, json!([number, value]))).collect();
        prop_assert_eq!(canonical(&members), serde_jcs::to_vec(&members).unwrap());
    }

    #[test]
    fn every_double_is_read_back_exactly(double in prop_oneof![any::<f64>(), 1e15..1e22]) {
        prop_assert_eq!(parse(&canonical(&double)).unwrap().as_f64(), Some(double));
    }
}
