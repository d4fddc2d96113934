//! Which spans make which run.

use glassbox_compiler::{Fragment, assemble};
use glassbox_dbom::receipt::Eligibility;
use glassbox_dbom::{Claims, Unproven};
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{TestSpan, agent, pinned_agent, pinned_tool, query, span, span_id, tool};

use crate::outcome::{Outcome, calls, compile, lacks, reads, staged};

fn in_requests(requests: &[Vec<TestSpan>]) -> Outcome {
    let fragments: Vec<Fragment> = requests.iter().flat_map(|spans| staged(spans, &shop::config(""))).collect();
    Outcome(assemble(&fragments))
}

#[test]
fn any_split_order_or_repetition_gives_the_same_receipts() {
    let payloads = |outcome: Outcome| {
        assert_eq!((outcome.refusals(), outcome.0.unfinished.len()), (vec![], 0));
        outcome.0.runs.iter().map(|run| run.compile(&shop::catalog())).collect::<Vec<_>>()
    };
    let expected = payloads(compile(&shop::traffic(), ""));
    assert_eq!(expected.len(), 6);
    let agrees = |requests: Vec<_>| {
        assert_eq!(payloads(in_requests(&requests)), expected);
        Ok(())
    };
    shop::runner(64).run(&shop::deliveries(shop::traffic()), agrees).unwrap();
}

#[test]
fn an_irreversible_tool_is_found_through_other_spans_and_without_a_run_id() {
    let refund = pinned_tool(4, "refund", "IRREVERSIBLE").under(3).reading("dataset", shop::dataset("orders").as_str());
    let spans = [pinned_agent(1, "support"), span(2, "graph").under(1), span(3, "node").under(2), refund];
    let payload = compile(&spans, "").of("support");

    assert_eq!((calls(&payload), reads(&payload)), (vec!["refund"], vec!["orders".to_owned()]));
    assert_eq!(payload.replay.eligibility, Eligibility::Unreplayable);
}

#[test]
fn a_run_does_not_wait_for_a_parent_that_is_elsewhere() {
    assert_eq!(compile(&[agent(2, "support").under(77)], "").agents(), ["support"]);
}

#[test]
fn a_sub_agent_has_its_own_receipt_and_counts_for_its_caller() {
    let spans = [
        agent(1, "support"),
        tool(2, "ask").under(1),
        agent(3, "billing").under(2),
        tool(4, "refund").under(3),
        query(5, "SELECT total FROM orders").under(4),
    ];
    let outcome = compile(&spans, "agents: {billing: {tools: {refund: {effect: IRREVERSIBLE}}}}");
    let (caller, called) = (outcome.of("support"), outcome.of("billing"));

    assert_eq!((calls(&caller), calls(&called)), (vec!["ask"], vec!["refund"]));
    assert_eq!(Claims::of(&caller).child_runs, [called.run.run_id.clone()].into());
    for payload in [caller, called] {
        assert_eq!(reads(&payload), ["orders.total"]);
        assert_eq!(payload.replay.eligibility, Eligibility::Unreplayable);
    }
}

#[test]
fn counts_prove_a_run_whole_or_show_that_a_span_is_missing() {
    let (run, call) = (pinned_agent(1, "support"), pinned_tool(2, "look", "READ_ONLY").under(1));
    let gaps = |spans: &[TestSpan]| {
        let payload = compile(spans, "").of("support");
        let gaps = [Unproven::RunNotProvenWhole, Unproven::SpansMissing].map(|gap| lacks(&payload, gap));
        (gaps, payload.replay.eligibility)
    };
    assert_eq!(gaps(&[run.clone().counting(1, 0), call.clone()]), ([false, false], Eligibility::Eligible));
    assert_eq!(gaps(&[run.clone().counting(2, 0), call.clone()]), ([false, true], Eligibility::NotEvaluated));
    assert_eq!(gaps(&[run.clone().counting(1, 1), call.clone()]).0, [false, true]);
    assert_eq!(gaps(&[run, call]).0, [true, false]);
}

#[test]
fn two_accounts_of_a_span_refuse_its_run_and_cast_doubt_on_the_caller() {
    let first = vec![agent(1, "support"), agent(2, "billing").under(1), tool(3, "look").under(2), agent(9, "other")];
    let outcome = in_requests(&[first, vec![tool(3, "refund").under(2)]]);

    assert_eq!(outcome.agents(), ["support", "other"]);
    assert!(lacks(&outcome.of("support"), Unproven::SpanRefused));
    assert!(!lacks(&outcome.of("other"), Unproven::SpanRefused));
    let [refusal] = &outcome.0.refusals[..] else { panic!("{:?}", outcome.refusals()) };
    assert_eq!((refusal.span_id, refusal.defect.code()), (span_id(3), "CONFLICTING_SPANS"));
}

#[test]
fn two_agent_spans_that_claim_one_run_are_both_refused() {
    let claim = |id, trace| pinned_agent(id, "support").with("glassbox.run.id", "same").in_trace(trace);
    for second_trace in [1, 2] {
        let outcome = compile(&[claim(1, 1), claim(2, second_trace)], "");
        let codes: Vec<_> = outcome.0.refusals.iter().map(|it| it.defect.code()).collect();
        assert_eq!((outcome.agents(), codes), (vec![], vec!["AMBIGUOUS_AGENT_SPAN"; 2]));
    }
}

#[test]
fn work_without_its_agent_span_is_unfinished_and_other_traffic_is_not() {
    let outcome = compile(&[tool(2, "refund").under(1), span(3, "GET /").under(1), query(4, "SELECT 1").under(3)], "");
    assert_eq!(outcome.0.unfinished.iter().map(|it| it.span_id).collect::<Vec<_>>(), [span_id(2)]);
}

#[test]
fn cycles_and_endless_nesting_are_refused_and_a_long_chain_is_not() {
    let cycle = compile(&[agent(1, "a").under(2), agent(2, "b").under(1), span(3, "x").under(3)], "");
    assert_eq!((cycle.agents().len(), cycle.0.refusals.len()), (0, 2));

    let nested: Vec<_> = (2..35).map(|id| agent(id, "again").under(id - 1)).collect();
    let codes: Vec<_> = compile(&nested, "").0.refusals.iter().map(|it| it.defect.code()).collect();
    assert_eq!(codes, ["NESTED_TOO_DEEPLY"]);

    let links = (2..20_000).map(|id| span(id, "step").under(id - 1));
    let chain: Vec<_> = links.chain([agent(1, "support"), tool(20_000, "look").under(19_999)]).collect();
    assert_eq!(calls(&compile(&chain, "").of("support")), ["look"]);
}

#[test]
fn a_call_that_both_a_runtime_and_a_framework_record_counts_once() {
    let checkout = compile(&shop::traffic(), "").of("checkout");
    assert_eq!(calls(&checkout), ["charge", "screen"]);
    assert!(!lacks(&checkout, Unproven::SpansMissing));
}
