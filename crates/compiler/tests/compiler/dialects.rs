//! One story in each convention.

use glassbox_dbom::receipt::{ActionStatus, Effect, Eligibility, RunStatus};
use glassbox_dbom::{Claims, Digest, Unproven};
use glassbox_test_rig::spans::{MARKER, TestSpan, agent, chat, query, span, tool};

use crate::outcome::{calls, compile, lacks, reads};

fn inference(id: u64, name: &str, kind: &str) -> TestSpan {
    span(id, name).with("openinference.span.kind", kind).with("input.value", MARKER)
}

fn traceloop(id: u64, name: &str, kind: &str) -> TestSpan {
    let span = span(id, &format!("{name}.{kind}")).with("traceloop.span.kind", kind);
    span.with("traceloop.entity.name", name).with("traceloop.entity.input", MARKER)
}

#[test]
fn each_convention_gives_the_agent_its_model_its_calls_and_their_reads() {
    let model = inference(2, "ChatModel", "LLM").with("llm.model_name", "small");
    let named_tool = |id, name| inference(id, "call", "TOOL").with("tool.name", name);
    for (dialect, [run, model, look, refund]) in [
        ("otel.genai.v1", [agent(1, "support"), chat(2, "small"), tool(3, "look"), tool(5, "refund")]),
        ("openinference.v1", [inference(1, "support", "AGENT"), model, named_tool(3, "look"), named_tool(5, "refund")]),
        (
            "openllmetry.v1",
            [
                traceloop(1, "support", "agent"),
                chat(2, "small"),
                traceloop(3, "look", "tool"),
                traceloop(5, "refund", "tool"),
            ],
        ),
    ] {
        let sql = query(4, &format!("SELECT total FROM orders WHERE note = '{MARKER}'")).under(3);
        let outcome = compile(&[refund.under(1).failed(), sql, look.under(1), model.under(1), run], "");
        let payload = outcome.of("support");

        assert_eq!(outcome.agents().len(), 1);
        assert_eq!(Claims::of(&payload).dialect.unwrap().as_str(), dialect);
        assert_eq!(payload.models[0].id.as_str(), "small");
        assert_eq!((calls(&payload), payload.tools.len()), (vec!["look", "refund"], 2));
        let statuses: Vec<_> = payload.actions.iter().map(|action| action.status).collect();
        assert_eq!(statuses, [ActionStatus::Succeeded, ActionStatus::Failed]);
        assert_eq!(reads(&payload), ["orders.note", "orders.total"]);
    }
}

#[test]
fn a_frameworks_wrappers_are_neither_runs_nor_calls() {
    let workflow = traceloop(2, "LangGraph", "workflow").with("gen_ai.provider.name", "langgraph");
    let merged = span(2, "execute_tool (merged)").with("gen_ai.operation.name", "execute_tool");
    let root = agent(9, "workflow").without("gen_ai.agent.name").server();
    for (wrapper, parent) in [
        (workflow.with("gen_ai.operation.name", "invoke_agent").under(1), 2),
        (inference(2, "agent", "AGENT").under(1), 2),
        (merged.with("gen_ai.tool.name", "(merged tools)").under(1), 1),
        (inference(9, "Agent workflow", "AGENT"), 1),
        (root, 1),
    ] {
        let outcome = compile(&[agent(1, "support").under(9), wrapper, tool(3, "look").under(parent)], "");
        assert_eq!(outcome.agents(), ["support"]);
        assert_eq!(calls(&outcome.of("support")), ["look"]);
    }
}

#[test]
fn a_task_beside_an_agent_span_is_that_agents_work() {
    let spans = [
        agent(1, "support"),
        agent(2, "pricing").under(1),
        traceloop(3, "pricing", "task").under(1),
        tool(4, "look").under(3),
        traceloop(5, "other", "task").under(1),
        tool(6, "refund").under(5),
    ];
    let outcome = compile(&spans, "");
    assert_eq!((calls(&outcome.of("pricing")), calls(&outcome.of("support"))), (vec!["look"], vec!["refund"]));
}

#[test]
fn a_name_that_is_missing_or_unfit_gives_way_to_the_spans() {
    for unfit in ["", "nul\0", &"long".repeat(200)] {
        assert_eq!(compile(&[agent(1, "support").with("gen_ai.agent.name", unfit)], "").agents(), ["support"]);
    }
    assert_eq!(compile(&[agent(1, "support").without("gen_ai.agent.name")], "").agents(), ["support"]);
}

#[test]
fn a_models_answer_pins_its_version() {
    let answered = chat(2, "small").with("gen_ai.response.model", "small-2026-03").under(1);
    let payload = compile(&[agent(1, "support"), answered, chat(3, "large").under(1)], "").of("support");
    let models: Vec<_> = payload.models.iter().map(|it| (it.id.as_str(), it.version.as_deref())).collect();
    assert_eq!(models, [("large", None), ("small", Some("small-2026-03"))]);
}

#[test]
fn what_a_framework_does_not_say_is_unproven_and_no_raw_value_is_hashed() {
    let spans = [agent(1, "support").failed(), tool(2, "look").under(1).with_dropped_attributes()];
    let payload = compile(&spans, "").of("support");

    assert_eq!((payload.run.status, payload.actions[0].effect), (RunStatus::Failed, Effect::UnknownEffect));
    assert_eq!([&payload.output.digest, &payload.actions[0].input_digest], [&Digest::UNKNOWN.into(); 2]);
    for gap in [Unproven::RunNotProvenWhole, Unproven::DataDropped, Unproven::DigestMissing, Unproven::PinsMissing] {
        assert!(lacks(&payload, gap), "{gap}");
    }
    assert_eq!(payload.replay.eligibility, Eligibility::NotEvaluated);
}
