//! The program as a user runs it, against a collector on loopback.

#![allow(clippy::unwrap_used, reason = "helpers fail the test that called them")]

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::{Command, Output, Stdio},
    thread,
};

use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_shop-agents");
const ORDERS: &str = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)";

/// Runs the agents against a collector that answers one export with `status`, and returns that export.
fn run(orders: &str, status: &'static str) -> (Output, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let collector = thread::spawn(move || {
        let mut client = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> = client.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        client.read_exact(&mut body).unwrap();
        write!(client.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").unwrap();
        String::from_utf8_lossy(&body).into_owned()
    });
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("orders.json"), orders).unwrap();
    let output = Command::new(PROGRAM)
        .args(["run", "--orders", "orders.json", "--value-store", "values"])
        .current_dir(&directory)
        .env_clear()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        .output()
        .unwrap();
    assert!(!output.stdout.is_empty(), "nothing was decided: {output:?}");
    assert!(directory.path().join("values").is_dir());
    (output, collector.join().unwrap())
}

/// Replays a decision whose read of a field, or whose call of a tool, is corrected to `value`.
fn replay(agent: &str, corrected: &str, value: &Value) -> Option<Value> {
    let input = json!({"order": "1001", "note": "Ring twice"});
    let mut request =
        json!({"protocol": "glassbox.replay.v1", "agent": agent, "input": input, "evidence": [], "calls": []});
    if corrected == "country" {
        request["evidence"] =
            json!([{"id": "e0", "asset": ORDERS, "field": corrected, "value": value, "corrected": true}]);
    } else {
        let arguments = glassbox_sdk::Digester::PLAIN.digest(&input);
        request["calls"] =
            json!([{"kind": "tool", "name": corrected, "arguments": arguments, "result": value, "corrected": true}]);
    }
    let mut command = Command::new(PROGRAM);
    let child =
        command.arg("replay").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "{request}").unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn each_order_is_priced_shipped_and_exported() {
    let (output, export) = run(include_str!("../../data/orders.json"), "200 OK");
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.starts_with("price-1001   2378.81 EUR\nship-1001    van\n"), "{printed}");
    assert_eq!((printed.lines().count(), export.matches("glassbox.output.digest").count()), (6, 6));
}

#[test]
fn no_raw_value_is_exported_or_printed() {
    let orders = json!([
        {"id": "1", "amount": "19.99 MARKER", "country": "MARKER", "note": "MARKER"},
        {"id": "2", "amount": "MARKER", "country": "MARKER", "note": "MARKER"},
    ]);
    let (output, export) = run(&orders.to_string(), "200 OK");
    assert!(String::from_utf8_lossy(&output.stderr).contains("1 of 4 decisions failed"), "{output:?}");
    assert!(export.contains("FAILED") && !format!("{output:?}{export}").contains("MARKER"));
}

#[test]
fn a_refused_export_fails_the_program() {
    let (output, _) = run(include_str!("../../data/orders.json"), "401 Unauthorized");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the export failed"), "{output:?}");
}

#[test]
fn a_replay_decides_as_the_live_run_did_until_the_amount_is_corrected() {
    let corrections: Value = serde_json::from_str(include_str!("../../data/corrections.json")).unwrap();
    let quote = |price| Some(json!({"order": "1001", "note": "Ring twice", "price": price}));
    assert_eq!(replay("pricing_agent", "read_amount", &json!(1999)), quote("2378.81"));
    assert_eq!(replay("pricing_agent", "read_amount", &corrections[0]["values"]["read_amount"]), quote("23.79"));
    assert_eq!(replay("shipping_agent", "country", &json!("DE")).unwrap()["carrier"], "van");
}

#[test]
fn a_replay_fails_without_its_agent_or_its_evidence() {
    assert_eq!(replay("refund_agent", "read_amount", &json!(1999)), None);
    assert_eq!(replay("pricing_agent", "country", &json!("DE")), None);
}
