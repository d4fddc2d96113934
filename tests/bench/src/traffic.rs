//! The standard run: one agent span, three tool spans, and four field reads over three of 100 datasets.

use std::sync::LazyLock;

use glassbox_dbom::{Digest, Urn};
use serde_json::{Value, json};

pub const DATASETS: u32 = 100;

/// Every second run reads this one.
pub const POPULAR: u32 = 0;

/// Serialising each run afresh would take the processors from what is being measured.
static TEMPLATE: LazyLock<String> = LazyLock::new(template);

pub fn dataset(number: u32) -> Urn {
    urn(&number.to_string()).parse().expect("a URN")
}

fn urn(number: &str) -> String {
    format!("urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.t{number},PROD)")
}

/// An OTLP/JSON export of these runs.
pub fn export(runs: std::ops::Range<u32>) -> String {
    let spans = runs.map(|run| {
        let id = Digest::of(run.to_be_bytes()).to_string();
        let table = |offset: u32| 1 + (run + offset) % (DATASETS - 1);
        let first = if run % 2 == 0 { POPULAR } else { table(0) };
        let values = [id[..32].to_owned(), id, first.to_string(), table(33).to_string(), table(66).to_string()];
        // The template's pieces alternate between text and the number of a value.
        let pieces = TEMPLATE.split('@').zip([false, true].into_iter().cycle());
        pieces
            .map(|(piece, is_hole)| if is_hole { &values[piece.parse::<usize>().unwrap_or(0)] } else { piece })
            .collect::<String>()
    });
    let (spans, url) = (spans.collect::<Vec<_>>().join(","), "https://opentelemetry.io/schemas/gen-ai/1.42.0");
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"schemaUrl":"{url}","spans":[{spans}]}}]}}]}}"#)
}

fn template() -> String {
    let text = |pairs: &[(&str, &str)]| -> Value {
        pairs.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
    };
    let time = |offset: u64| (1_772_359_200_000_000_000 + offset * 1_000_000).to_string();
    let span = |id: u64, name: &str, attributes: Value| {
        let (start, end) = if id == 1 { (time(0), time(90)) } else { (time(id * 10), time(id * 10 + 5)) };
        let parent = if id == 1 { "" } else { "0000000000000001" };
        json!({
            "traceId": "@0@", "spanId": format!("{id:016x}"), "parentSpanId": parent, "name": name, "kind": 1,
            "startTimeUnixNano": start, "endTimeUnixNano": end, "attributes": attributes, "status": {},
        })
    };
    let read = |(table, field): (&str, &str)| {
        let attributes = text(&[
            ("glassbox.evidence.entity_type", "dataset"),
            ("glassbox.evidence.state", "OBSERVED"),
            ("glassbox.evidence.role", "INPUT"),
            ("glassbox.evidence.field_lineage", "COMPLETE"),
            ("glassbox.datahub.urn", &urn(table)),
            ("glassbox.datahub.schema_field_urn", &format!("urn:li:schemaField:({},{field})", urn(table))),
            ("glassbox.evidence.representation_digest", "@1@"),
        ]);
        json!({"name": "glassbox.evidence.observed", "timeUnixNano": time(1), "attributes": attributes})
    };
    let tool = |(id, name): (u64, &str)| {
        let attributes = text(&[
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", name),
            ("glassbox.run.id", "run-@0@"),
            ("glassbox.action.effect", "READ_ONLY"),
            ("glassbox.action.status", "SUCCEEDED"),
            ("glassbox.action.input_digest", "@1@"),
            ("glassbox.action.output_digest", "@1@"),
        ]);
        span(id, &format!("execute_tool {name}"), attributes)
    };
    let attributes = text(&[
        ("gen_ai.operation.name", "invoke_agent"),
        ("gen_ai.agent.id", "pricer"),
        ("gen_ai.agent.version", "1.0"),
        ("gen_ai.workflow.name", "quote"),
        ("glassbox.run.id", "run-@0@"),
        ("glassbox.run.status", "SUCCEEDED"),
        ("glassbox.output.digest", "@1@"),
    ]);
    let mut agent = span(1, "invoke_agent pricer", attributes);
    agent["events"] = [("@2@", "amount"), ("@2@", "currency"), ("@3@", "amount"), ("@4@", "amount")].map(read).into();
    let tools = [(2, "read_order"), (3, "read_customer"), (4, "read_rates")].map(tool);
    tools.iter().chain([&agent]).map(Value::to_string).collect::<Vec<_>>().join(",")
}
