//! What reaches the stock SDK's exporter.

#![allow(clippy::unwrap_used, reason = "helpers fail the test that called them")]

use std::{collections::BTreeMap, io};

use glassbox_dbom::{Digest, value_digest};
use glassbox_sdk::{
    Agent, Digester, Effect, Error, Evidence, Model, Recorder, Role, Safeguards, Tool, Urn, ValueStore,
};
use opentelemetry::{
    KeyValue,
    trace::{SpanKind, Status},
};
use opentelemetry_sdk::trace::{InMemorySpanExporter, Sampler, SdkTracerProvider, SpanData};
use serde_json::{Value, json};

const ORDERS: &str = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)";

/// The spans of `work`, in the order in which they ended. No test's `secret` may be among them.
fn record(work: impl FnOnce(Recorder)) -> Vec<SpanData> {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    work(Recorder::new(&provider));
    let spans = exporter.get_finished_spans().unwrap();
    assert!(!format!("{spans:?}").contains("secret"));
    spans
}

fn object(attributes: &[KeyValue]) -> Value {
    let value = |value: &opentelemetry::Value| match value {
        opentelemetry::Value::I64(number) => json!(number),
        other => json!(other.as_str()),
    };
    let members: BTreeMap<_, _> = attributes.iter().map(|pair| (pair.key.as_str(), value(&pair.value))).collect();
    assert_eq!(members.len(), attributes.len(), "a key is repeated");
    json!(members)
}

fn agent() -> Agent {
    Agent::new("pricing_agent", "checkout")
}

fn amount() -> Evidence {
    Evidence::field(&ORDERS.parse::<Urn>().unwrap(), "amount")
}

fn digest(text: &str) -> Digest {
    value_digest(&json!(text))
}

#[test]
fn a_run_is_written_in_the_pinned_profile() {
    let spans = record(|recorder| {
        let agent = agent().pinned("1.0", "agent code").with_workflow_version("3");
        let tool = Tool::new("read_amount", Effect::ReadOnly).pinned("2.0", "tool code", &json!("schema"));
        let run = recorder.start(&agent, "price-1", &"secret input").unwrap();
        let call = run.call(&tool, &"secret arguments").unwrap();
        call.observe(&amount().complete(), &"secret amount").unwrap();
        call.finish(&"secret result").unwrap();
        run.finish(&"secret output").unwrap();
    });
    let [tool, agent] = &spans[..] else { panic!("{spans:?}") };

    assert_eq!((&*agent.name, &*tool.name), ("invoke_agent pricing_agent", "execute_tool read_amount"));
    assert_eq!(tool.parent_span_id, agent.span_context.span_id());
    for span in &spans {
        assert_eq!(span.instrumentation_scope.schema_url(), Some("https://opentelemetry.io/schemas/gen-ai/1.42.0"));
        assert_eq!((&span.span_kind, &span.status), (&SpanKind::Internal, &Status::Unset));
    }
    let expected = json!({
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.id": "pricing_agent",
        "gen_ai.agent.version": "1.0",
        "gen_ai.workflow.name": "checkout",
        "glassbox.workflow.version": "3",
        "glassbox.agent.source_digest": Digest::of("agent code"),
        "glassbox.run.id": "price-1",
        "glassbox.run.status": "SUCCEEDED",
        "glassbox.run.tool_calls": 1,
        "glassbox.run.child_runs": 0,
        "glassbox.run.evidence_events": 1,
        "glassbox.input.digest": digest("secret input"),
        "glassbox.output.digest": digest("secret output"),
    });
    assert_eq!(object(&agent.attributes), expected);
    let expected = json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "read_amount",
        "glassbox.run.id": "price-1",
        "glassbox.tool.version": "2.0",
        "glassbox.tool.source_digest": Digest::of("tool code"),
        "glassbox.tool.schema_digest": digest("schema"),
        "glassbox.action.effect": "READ_ONLY",
        "glassbox.action.status": "SUCCEEDED",
        "glassbox.action.input_digest": digest("secret arguments"),
        "glassbox.action.output_digest": digest("secret result"),
    });
    assert_eq!(object(&tool.attributes), expected);
    let expected = json!({
        "glassbox.evidence.entity_type": "dataset",
        "glassbox.evidence.state": "OBSERVED",
        "glassbox.evidence.role": "INPUT",
        "glassbox.evidence.capture_method": "SDK_EVENT",
        "glassbox.evidence.field_lineage": "COMPLETE",
        "glassbox.evidence.representation_digest": digest("secret amount"),
        "glassbox.datahub.urn": ORDERS,
        "glassbox.datahub.schema_field_urn": format!("urn:li:schemaField:({ORDERS},amount)"),
    });
    assert_eq!((&*tool.events[0].name, object(&tool.events[0].attributes)), ("glassbox.evidence.observed", expected));
}

#[test]
fn each_run_counts_only_its_own_calls_and_children() {
    let spans = record(|recorder| {
        let parent = recorder.start(&agent(), "parent", &()).unwrap();
        let child = parent.start_child(&agent(), "child", &()).unwrap();
        child.start_child(&agent(), "grandchild", &()).unwrap().finish(&()).unwrap();
        let call = || {
            child.call(&Tool::new("search", Effect::ReadOnly), &()).unwrap().finish(&()).unwrap();
        };
        std::thread::scope(|threads| drop([threads.spawn(call), threads.spawn(call)]));
        child.finish(&()).unwrap();
        parent.finish(&()).unwrap();
    });
    let [grandchild, _, _, child, parent] = &spans[..] else { panic!("{spans:?}") };
    let facts = |span: &SpanData| {
        let keys = ["glassbox.parent_run.id", "glassbox.run.tool_calls", "glassbox.run.child_runs"];
        json!(keys.map(|key| object(&span.attributes)[key].clone()))
    };
    assert_eq!(
        [parent, child, grandchild].map(facts),
        [json!([null, 0, 1]), json!(["parent", 2, 1]), json!(["child", 0, 0])]
    );
    assert_eq!(child.parent_span_id, parent.span_context.span_id());
    assert_eq!(grandchild.span_context.trace_id(), parent.span_context.trace_id());
}

#[test]
fn a_span_is_an_error_exactly_when_its_work_failed() {
    let spans = record(|recorder| {
        let (error, tool) = (io::Error::other("secret"), Tool::new("search", Effect::Unknown));
        let start = || recorder.start(&agent(), "run", &()).unwrap();
        start().abstain(&"secret").unwrap();
        start().fail(&error);
        let run = start();
        run.call(&tool, &()).unwrap().fail(&error);
        drop(run.call(&tool, &()).unwrap());
    });
    let endings = spans.iter().map(|span| {
        let attributes = object(&span.attributes);
        let status = attributes.get("glassbox.run.status").or(attributes.get("glassbox.action.status"));
        json!([status, span.status != Status::Unset, attributes["error.type"], attributes["glassbox.output.digest"]])
    });
    let io_error = std::any::type_name::<io::Error>();
    let expected = json!([
        ["ABSTAINED", false, null, digest("secret")],
        ["FAILED", true, io_error, null],
        ["FAILED", true, io_error, null],
        ["FAILED", true, "Unfinished", null],
        ["CANCELLED", false, null, null],
    ]);
    assert_eq!(endings.collect::<Value>(), expected);
}

#[test]
fn a_call_without_its_safeguards_is_blocked_and_still_counted() {
    let (key, approval) = (Some("secret key"), Some("approval-1"));
    for (effect, idempotency_key, approval_id, permitted) in [
        (Effect::Unknown, None, None, true),
        (Effect::Reversible, None, approval, false),
        (Effect::Reversible, Some(""), None, false),
        (Effect::Reversible, key, None, true),
        (Effect::Irreversible, None, approval, false),
        (Effect::Irreversible, key, None, false),
        (Effect::Irreversible, key, approval, true),
    ] {
        let spans = record(|recorder| {
            let run = recorder.start(&agent(), "run", &()).unwrap();
            let call = run.call_with(&Tool::new("refund", effect), &(), Safeguards { idempotency_key, approval_id });
            assert_eq!(call.and_then(|call| call.finish(&())).is_ok(), permitted, "{effect:?}");
        });
        let tool = object(&spans[0].attributes);
        assert_eq!(tool["glassbox.action.status"], if permitted { "SUCCEEDED" } else { "BLOCKED" });
        assert_eq!(spans[0].status == Status::Unset, permitted);
        assert_eq!(tool["glassbox.action.idempotency_key"], json!(key.filter(|_| idempotency_key == key).map(digest)));
        assert_eq!(tool["glassbox.approval.receipt_id"], json!(approval_id));
        assert_eq!(object(&spans[1].attributes)["glassbox.run.tool_calls"], 1);
    }
}

#[test]
fn a_run_that_is_sampled_out_may_do_only_what_can_be_undone() {
    let recorder = Recorder::new(&SdkTracerProvider::builder().with_sampler(Sampler::AlwaysOff).build());
    let run = recorder.start(&agent(), "run", &()).unwrap();
    let safeguards = Safeguards { idempotency_key: Some("key"), approval_id: Some("approval-1") };
    let refused = [Effect::ReadOnly, Effect::Reversible, Effect::Irreversible, Effect::Unknown]
        .map(|effect| matches!(run.call_with(&Tool::new("tool", effect), &(), safeguards), Err(Error::NotRecording)));
    assert_eq!(refused, [false, false, true, true]);
}

#[test]
fn the_store_keeps_the_input_evidence_and_output() {
    let directory = tempfile::tempdir().unwrap();
    let store = ValueStore::new(directory.path());
    record(|recorder| {
        let recorder = recorder.with_value_store(store.clone());
        let run = recorder.start(&agent(), "run", &"secret input").unwrap();
        run.observe(&Evidence::uncatalogued("document").with_role(Role::Policy), &"secret policy").unwrap();
        run.finish(&"secret output").unwrap();
    });
    for value in ["secret input", "secret policy", "secret output"] {
        assert_eq!(store.get(&digest(value)).unwrap(), value);
    }
}

#[test]
fn a_value_that_cannot_be_recorded_loses_no_read_and_fails_the_run() {
    let not_json = BTreeMap::from([((1, 2), "secret")]);
    let spans = record(|recorder| {
        let run = recorder.start(&agent(), "run", &()).unwrap();
        assert!(matches!(run.observe(&amount(), &not_json), Err(Error::NotJson)));
        assert!(matches!(run.finish(&not_json), Err(Error::NotJson)));
    });
    assert_eq!(object(&spans[0].events[0].attributes)["glassbox.datahub.urn"], ORDERS);
    assert_eq!(object(&spans[0].attributes)["glassbox.run.status"], "FAILED");
}

#[test]
fn evidence_past_the_sdks_limit_goes_on_spans_below() {
    let spans = record(|recorder| {
        let run = recorder.start(&agent(), "run", &()).unwrap();
        let call = run.call(&Tool::new("scan", Effect::ReadOnly), &()).unwrap();
        (0..250).try_for_each(|row| call.observe(&amount(), &row)).unwrap();
        call.finish(&()).unwrap();
        (0..130).for_each(|_| run.declare(&amount()));
    });
    let events = spans.iter().map(|span| (span.events.len(), span.events.dropped_count));
    assert_eq!(events.collect::<Vec<_>>(), [(100, 0), (50, 0), (100, 0), (30, 0), (100, 0)]);
    let [first, second, tool, third, agent] = &spans[..] else { panic!("{spans:?}") };
    let parents = [tool, tool, agent].map(|span| span.span_context.span_id());
    assert_eq!([first, second, third].map(|span| span.parent_span_id), parents);
    assert_eq!(object(&agent.attributes)["glassbox.run.evidence_events"], 380);
}

#[test]
fn a_key_covers_every_value_and_no_pin() {
    let (directory, keyed) = (tempfile::tempdir().unwrap(), Digester::keyed(&[7; 32]).unwrap());
    let store = ValueStore::new(directory.path());
    let spans = record(|recorder| {
        let recorder = recorder.with_value_store(store.clone()).with_digester(keyed.clone());
        let run = recorder.start(&agent(), "run", &"secret").unwrap();
        let tool = Tool::new("hold", Effect::Reversible).pinned("1", "code", &json!("schema"));
        let call = run.call_with(&tool, &"secret", Safeguards { idempotency_key: Some("secret"), approval_id: None });
        call.unwrap().finish(&"secret").unwrap();
        run.observe(&amount(), &"secret").unwrap();
        run.finish(&"secret").unwrap();
    });
    let (all, secret) = (format!("{spans:?}"), keyed.digest(&json!("secret")));
    assert_eq!(all.matches(&secret.to_string()).count(), 6);
    assert!(all.contains(&digest("schema").to_string()) && !all.contains(&digest("secret").to_string()));
    assert_eq!(object(&spans[1].attributes)["glassbox.digest.keyed"], "HMAC-SHA256");
    assert_eq!(store.get_by(&keyed, &secret).unwrap(), "secret");
}

#[test]
fn an_earlier_decision_is_evidence_under_its_encoded_run_id() {
    let spans = record(|recorder| {
        let run = recorder.start(&agent(), "run", &()).unwrap();
        run.observe(&Evidence::decision("a-._~ (é/1)").unwrap(), &"secret").unwrap();
    });
    let evidence = object(&spans[0].events[0].attributes);
    assert_eq!(evidence["glassbox.evidence.entity_type"], "decision");
    assert_eq!(evidence["glassbox.datahub.urn"], "urn:li:document:glassbox.run.a-._~%20%28%C3%A9%2F1%29");
    assert!(matches!(Evidence::decision(""), Err(Error::NotARunId)));
}

#[test]
fn a_model_call_is_a_chat_span_with_its_pins() {
    let urn = "urn:li:mlModel:(urn:li:dataPlatform:mlflow,pricer,PROD)";
    let spans = record(|recorder| {
        let model = Model::new("pricer").with_version("3").with_source_digest(Digest::of("weights"));
        let run = recorder.start(&agent(), "run", &()).unwrap();
        run.chat(&model.clone().with_urn(urn.parse().unwrap()), &"secret?").unwrap().finish(&"secret!").unwrap();
        run.chat(&model, &"secret?").unwrap().fail(&io::Error::other("secret"));
    });
    let expected = json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "pricer",
        "glassbox.run.id": "run",
        "glassbox.model.version": "3",
        "glassbox.model.input_digest": value_digest(&json!("secret?")),
        "glassbox.model.output_digest": value_digest(&json!("secret!")),
        "glassbox.model.source_digest": Digest::of("weights"),
        "glassbox.datahub.urn": urn,
    });
    assert_eq!((&*spans[0].name, object(&spans[0].attributes)), ("chat pricer", expected));
    assert_eq!((&spans[0].status, &spans[1].status), (&Status::Unset, &Status::error("")));
}
