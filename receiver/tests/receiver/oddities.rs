//! What exporters really send, in the parts of a span that no receipt uses.

use glassbox_compiler::{Config, SCHEMA_URL, Settings, assemble};
use glassbox_dbom::Payload;
use glassbox_receiver::otlp::Encoding;
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{TestSpan, agent, export, pinned_agent, tool};
use glassbox_test_support::Engine::Sqlite;
use prost::Message as _;
use serde_json::json;

use crate::wire::{message, nested};
use crate::world::{JSON, World};

fn run() -> TestSpan {
    pinned_agent(0xab, "support").in_trace(0xcd).counting(0, 0)
}

fn receipts(encoding: Encoding, body: impl Into<Vec<u8>>) -> Vec<Payload> {
    let reduced = encoding.reduce(&body.into().into(), 10, &Settings::default(), &Config::default()).unwrap();
    assemble(&reduced.fragments).runs.iter().map(|run| run.compile(&shop::catalog())).collect()
}

fn clean() -> Vec<Payload> {
    let receipts = receipts(Encoding::Json, export(&[run()]).to_string());
    assert_eq!(receipts.len(), 1);
    receipts
}

/// The run's export in JSON, with `from` replaced.
fn edited(from: &str, to: &[u8]) -> Vec<u8> {
    let text = export(&[run()]).to_string();
    let (before, after) = text.split_once(from).unwrap_or_else(|| panic!("no {from} in {text}"));
    [before.as_bytes(), to, after.as_bytes()].concat()
}

#[test]
fn an_odd_attribute_in_json_costs_nothing() {
    let deep = [r#"{"arrayValue":{"values":["#.repeat(500), "]}}".repeat(500)].concat();
    let values: [&[u8]; 16] = [
        br#"{"arrayValue":{"values":[{"stringValue":"stop"},{}]}}"#,
        br#"{"kvlistValue":{"values":[{"key":"a","value":{"boolValue":true}}]}}"#,
        deep.as_bytes(),
        b"{}",
        b"null",
        br#"{"intValue":7}"#,
        br#"{"intValue":"36893488147419103232"}"#,
        br#"{"intValue":1e400}"#,
        br#"{"doubleValue":null}"#,
        br#"{"doubleValue":"NaN"}"#,
        br#"{"bytesValue":"AAEC"}"#,
        br#"{"stringValue":"nul \u0000"}"#,
        br#"{"stringValue":"half \ud83d"}"#,
        b"{\"stringValue\":\"broken \xff\"}",
        br#"{"stringValue":"a","intValue":1}"#,
        br#"{"futureValue":[1]}"#,
    ];
    for value in values {
        let twice = [br#"{"key":"odd","value":"#, value, b"},"].concat().repeat(2);
        let body = edited(r#""attributes":["#, &[br#""attributes":[{},"#, &twice[..]].concat());
        assert_eq!(receipts(Encoding::Json, body), clean(), "{}", value.escape_ascii());
    }
}

#[test]
fn each_spelling_of_a_span_in_json_is_the_same_span() {
    let start = run().neutral().start;
    for (from, to) in [
        (r#""kind":1,"#, ""),
        (r#""kind":1"#, r#""kind":"SPAN_KIND_INTERNAL","flags":256,"links":[{}],"future":{"a":[null]}"#),
        ("000000ab\"", "000000AB\""),
        ("000000cd\"", "000000CD\""),
        (r#""00000000000000ab""#, r#""AAAAAAAAAKs=""#),
        (r#""parentSpanId":null"#, r#""parentSpanId":"""#),
        (r#""parentSpanId":null"#, r#""parentSpanId":"0000000000000000""#),
        (r#""code":0"#, r#""code":"STATUS_CODE_OK""#),
        (r#""intValue":0"#, r#""intValue":"0""#),
        (r#""events":[]"#, r#""events":[{"name":"exception"}]"#),
        (r#""droppedAttributesCount":0"#, r#""droppedAttributesCount":0.0"#),
        (&format!("\"{start}\""), &start.to_string()),
        (&format!("\"{}\"", run().neutral().end), "1.7723628e18"),
    ] {
        assert_eq!(receipts(Encoding::Json, edited(from, to.as_bytes())), clean(), "{to}");
    }
}

#[test]
fn odd_fields_in_protobuf_cost_nothing() {
    let attribute = |value: Vec<u8>| nested(&[9], &[nested(&[1], b"odd\0"), nested(&[2], &value)].concat());
    for extra in [
        attribute(nested(&[1], b"broken \xff")),
        attribute(nested(&[5, 1].repeat(500), b"")),
        attribute(Vec::new()),
        nested(&[9, 1], b"\xff"),
        nested(&[11, 2], b"\xff"),
        nested(&[15, 2], b"\xff"),
        nested(&[99], b"unknown"),
    ] {
        let span = nested(&[2], &[message(&run()).encode_to_vec(), extra].concat());
        let body = nested(&[1, 2], &[span, nested(&[3], SCHEMA_URL.as_bytes())].concat());
        assert_eq!(receipts(Encoding::Protobuf, body), clean());
    }
}

#[tokio::test]
async fn a_malformed_id_costs_its_own_run_and_no_other() {
    let world = World::new(Sqlite).await;
    let mut body = export(&[agent(1, "good"), agent(2, "bad"), tool(3, "refund").under(2), agent(4, "lost")]);
    let spans = &mut body["resourceSpans"][0]["scopeSpans"][0]["spans"];
    (spans[2]["spanId"], spans[3]["traceId"]) = (json!("xyz"), json!("00"));
    let answer = world.post(&[JSON], body.to_string()).await;

    assert!(answer.status == 200 && answer.text().contains(r#""rejectedSpans":"3""#), "{}", answer.text());
    assert_eq!(world.receipt_ids().await, [world.decision("good").await.receipt]);
}
