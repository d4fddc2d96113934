//! The pinned profile: strict about what it uses, and about nothing else.

use glassbox_dbom::receipt::RunStatus;
use glassbox_dbom::{Digest, Unproven};
use glassbox_test_rig::spans::{DIGEST, MARKER, chat, pinned_agent, pinned_tool, span, span_id};

use crate::outcome::{compile, lacks, reads};

#[test]
fn a_bad_run_is_refused_alone_by_a_message_that_names_the_span_and_the_cause() {
    let call = || pinned_tool(2, "refund", "READ_ONLY").under(1);
    for (spans, cause) in [
        (vec![call().with("glassbox.action.effect", MARKER)], "glassbox.action.effect must be one of READ_ONLY"),
        (vec![call().with("glassbox.action.input_digest", MARKER)], "glassbox.action.input_digest must be"),
        (vec![call().without("gen_ai.tool.name")], "gen_ai.tool.name is missing"),
        (vec![call().without("gen_ai.operation.name")], "must be invoke_agent or execute_tool"),
        (vec![call().reading("dataset", MARKER)], "glassbox.datahub.urn must be"),
        (vec![call().with_dropped_attributes()], "dropped attributes"),
        (vec![call().failed()], "ERROR exactly when"),
        (vec![call().during(0, 2)], "within their agent span"),
        (vec![call(), call()], "holds this span twice"),
    ] {
        let outcome = compile(&[vec![pinned_agent(1, "bad"), pinned_agent(9, "good")], spans].concat(), "");
        let [message] = &outcome.refusals()[..] else { panic!("{cause}: {:?}", outcome.refusals()) };

        assert_eq!(outcome.agents(), ["good"]);
        assert!(message.starts_with(&format!("span {}", span_id(2))) && message.contains(cause), "{message}");
        assert!(!message.contains(MARKER));
    }
}

#[test]
fn ordinary_traffic_costs_no_run_its_receipt() {
    let spaced = "urn:li:dataset:(urn:li:dataPlatform:file,Order Details,PROD)";
    let failed = pinned_agent(5, "failed").with("glassbox.run.status", "FAILED").failed();
    let spans = [
        pinned_agent(1, "support").with("gen_ai.response.finish_reasons", vec!["stop"]).reading("dataset", spaced),
        span(2, "").server().with_dropped_attributes().under(1),
        failed.without("glassbox.output.digest"),
    ];
    let outcome = compile(&spans, "");

    assert_eq!(reads(&outcome.of("support")), ["Order Details"]);
    assert_eq!(outcome.of("failed").run.status, RunStatus::Failed);
    assert!(lacks(&outcome.of("failed"), Unproven::DigestMissing));
}

#[test]
fn pins_come_from_attributes_or_from_the_configuration_and_their_lack_is_stated() {
    let (run, call, model) =
        (pinned_agent(1, "support"), pinned_tool(2, "look", "READ_ONLY").under(1), chat(3, "small").under(1));
    let bare = [run.clone(), call.clone(), model.clone()];
    let pinned = [
        run.with("gen_ai.agent.version", "1.10").with("glassbox.agent.source_digest", DIGEST),
        (call.with("glassbox.tool.version", "2").with("glassbox.tool.source_digest", DIGEST))
            .with("glassbox.tool.schema_digest", DIGEST),
        model.with("glassbox.model.version", "2026-03"),
    ];
    let declared = format!(
        "models: {{small: {{version: 2026-03}}}}
agents:
  support:
    version: 1.10
    source_digest: {DIGEST}
    tools: {{look: {{version: 2, source_digest: {DIGEST}, schema_digest: {DIGEST}}}}}"
    );
    let from_spans = compile(&pinned, "").of("support");

    assert!(!lacks(&from_spans, Unproven::PinsMissing));
    assert_eq!(compile(&bare, &declared).of("support"), from_spans);
    assert_eq!(compile(&pinned, &declared.replace("1.10", "old")).of("support"), from_spans);
    for missing in 0..3 {
        let mut spans = pinned.clone();
        spans[missing] = bare[missing].clone();
        assert!(lacks(&compile(&spans, "").of("support"), Unproven::PinsMissing));
    }
}

#[test]
fn an_idempotency_key_is_kept_as_a_digest() {
    let spans = [pinned_agent(1, "support"), pinned_tool(2, "refund", "REVERSIBLE").under(1)];
    let key = compile(&spans, "").of("support").actions[0].idempotency_key.clone();
    assert!(key.unwrap().parse::<Digest>().is_ok());
}
