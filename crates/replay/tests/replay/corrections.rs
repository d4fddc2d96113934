//! The file of corrected values.

use glassbox_replay::{Corrections, Remedy};

#[test]
fn each_runs_values_are_taken_once_and_exactly() {
    let text = r#"[{"run": "a", "values": {"id": 9007199254740993}}, {"values": {}, "run": "b"}]"#;
    let mut corrections = Corrections::parse(text.as_bytes()).unwrap();
    assert!(matches!(corrections.take("a"), Some(Remedy::Replay(it)) if it.values["id"] == 9_007_199_254_740_993_u64));
    assert!(corrections.take("a").or(corrections.take("c")).is_none());
    assert_eq!(corrections.unused(), 1);
}

#[test]
fn a_faulty_file_is_refused_with_its_cause_and_none_of_its_values() {
    let cases = [
        (r#"[{"run": "a", "values": {"x": secret}}]"#, "not valid JSON"),
        (r#"[{"run": "a", "values": {"secret": 1, "secret": 2}}]"#, "a key is repeated"),
        (r#"[{"run": "a", "values": {"secret": 123456789012345678901234}}]"#, "too long"),
        (r#"{"run": "a", "values": {"x": "secret"}}"#, "expected an array"),
        (r#"["secret"]"#, "entry 1 "),
        (r#"[{"run": 1, "values": {"x": "secret"}}]"#, "entry 1 "),
        (r#"[{"run": "a", "values": "secret"}]"#, "entry 1 "),
        (r#"[{"run": "a", "values": {}}, {"run": "b", "values": {}, "secret": 1}]"#, "entry 2 "),
        (r#"[{"run": "a", "values": {"secret": 1}, "keep": ["secret"]}]"#, "entry 1 "),
        (r#"[{"run": "a", "values": {}, "adopt": "secret"}]"#, "entry 1 "),
        (r#"[{"run": "a", "values": {}, "originals": "secret"}]"#, "entry 1 "),
        (r#"[{"run": "a", "adopt": "secret"}, {"run": "b", "adopt": "secret"}]"#, "entry 2 names a run"),
        (r#"[{"run": "secret", "values": {}}, {"run": "secret", "values": {}}]"#, "entry 2 names a run"),
    ];
    for (text, cause) in cases {
        let error = Corrections::parse(text.as_bytes()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(!format!("{error} {error:?}").contains("secret"), "{error}");
    }
}
