"""GlassBox's MCP server, through the official client: SQLite on stdio, PostgreSQL over HTTP."""

import json

import pytest
import requests
from harness.dev import Dev
from harness.marker import assert_raw_free
from harness.process import BIN, run
from harness.recall import Recall, now
from harness.split import Split
from workplace import AGENTS, PROGRAMS

CHANGE = {"event_id", "entity_urn", "aspect_name", "kind", "occurred_at"}
OPTIONAL = {"schema_field_urn", "before_digest", "after_digest"}
TOOLS = {
    "verify_decision_receipt": ({"receipt_id"}, set()),
    "get_decision_influence": ({"receipt_id"}, set()),
    "get_decision_publication": ({"receipt_id"}, set()),
    "classify_decision_impact": ({"receipt_id"} | CHANGE, OPTIONAL),
    "list_affected_decisions": (CHANGE, OPTIONAL | {"limit"}),
    "get_invalidation_campaign": ({"campaign_id"}, set()),
    "list_decision_findings": ({"receipt_id"}, {"limit"}),
}


@pytest.fixture(scope="module", params=[Dev, Split], ids=["stdio", "http"])
def recall(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("recall")) as site:
        yield Recall(site)


def ask(recall, *calls, mode="auto"):
    """The server's tools, and the result of each call."""
    api = recall.site.api
    server = [f"{api.url}/mcp"] if api.token else [BIN / "glassbox", "mcp", "--data-dir"]
    server += [] if api.token else [recall.site.data]
    env = {"TOKEN": api.token, "MODE": mode}
    client = [AGENTS / "python", PROGRAMS / "mcp_client.py"]
    said = run(*client, *server, stdin=json.dumps(calls), env=env).stdout
    assert_raw_free("MCP's answers", said, control="receipt_id")
    assert not any(digest in said for digest in recall.value_digests())
    return json.loads(said)


def answers(recall, *calls):
    _, results = ask(recall, *calls)
    assert not any(result["isError"] for result in results), results
    found = [result["structuredContent"] for result in results]
    assert {it["contract_version"] for it in found} == {"glassbox.forensics.v1"}
    return found


def removal(recall, column):
    dataset = recall.scenario.dataset
    return {
        "event_id": "supposed",
        "entity_urn": dataset,
        "aspect_name": "schemaMetadata",
        "kind": "SCHEMA_FIELD_REMOVED",
        "occurred_at": now(),
        "schema_field_urn": f"urn:li:schemaField:({dataset},{column})",
    }


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_has_seven_read_only_tools(recall, mode):
    tools, _ = ask(recall, mode=mode)

    def arguments(schema):
        return set(schema["required"]), set(schema["properties"]) - set(schema["required"])

    assert {tool["name"]: arguments(tool["inputSchema"]) for tool in tools} == TOOLS
    assert all(tool["annotations"]["readOnlyHint"] and tool["description"] for tool in tools)


def test_it_reports_what_is_recorded(recall):
    held = {"receipt_id": recall.held[0]}
    verified, influence, publication, campaign, findings = answers(
        recall,
        ("verify_decision_receipt", held),
        ("get_decision_influence", held),
        ("get_decision_publication", held),
        ("get_invalidation_campaign", {"campaign_id": recall.campaign}),
        ("list_decision_findings", {"receipt_id": recall.runs[2]}),
    )

    assert (verified["verification_state"], verified["failure_codes"]) == ("VERIFIED_NOW", [])
    assert verified["checks"]["trusted_signature_count"] == 1
    assert [it["datahub_urn"] for it in influence["dependencies"]] == [recall.scenario.dataset]
    assert influence["completeness"]["field_lineage_coverage"] == "COMPLETE"
    assert publication["durability"]["sealed_evidence"]
    assert set(publication["datahub"]["aspect_names"]) <= set(
        recall.site.catalog.document(recall.held[0])
    )
    assessed = {it["receipt_id"]: it["settlement"] for it in campaign["campaign"]["assessments"]}
    ends = dict.fromkeys(recall.held, "OPEN") | dict.fromkeys(recall.recovered, "RECOVERED")
    assert assessed == ends
    (finding,) = findings["findings"]
    assert (findings["receipt_id"], finding["campaign_id"]) == (recall.held[0], recall.campaign)
    assert finding["processing"]["datahub_writeback_state"] == "VERIFIED"


def test_it_predicts_and_records_nothing(recall):
    before, sound = recall.get("overview")["decisions"], {"receipt_id": recall.successors[0]}
    hit, spared, affected = answers(
        recall,
        ("classify_decision_impact", sound | removal(recall, "amount")),
        ("classify_decision_impact", sound | removal(recall, "country")),
        ("list_affected_decisions", removal(recall, "amount") | {"limit": 3}),
    )

    assert (hit["assessment"]["state"], hit["prediction"]) == ("STALE", True)
    assert spared["assessment"]["reason_code"] == "COMPLETE_FIELD_LINEAGE_PROVES_FIELD_UNUSED"
    assert affected["state_counts"] == {"STALE": 4, "SUPERSEDED": 2}
    assert (affected["scan_complete"], affected["truncated"]) == (True, True)
    listed = [it["receipt_id"] for it in affected["assessments"]]
    assert listed == sorted(recall.held + recall.successors)[:3]
    assert recall.get("overview")["decisions"] == before


def test_a_bad_call_is_a_tool_error_that_names_its_cause(recall):
    change = removal(recall, "amount")
    calls = {
        "no decision": (
            "verify_decision_receipt",
            {"receipt_id": f"gbx:receipt:sha256:{'0' * 64}"},
        ),
        "no campaign": ("get_invalidation_campaign", {"campaign_id": recall.held[0]}),
        "1 to 200": ("list_affected_decisions", change | {"limit": 201}),
        "needs schema_field_urn": ("list_affected_decisions", change | {"schema_field_urn": None}),
        "RFC 3339": ("list_affected_decisions", change | {"occurred_at": "today"}),
    }
    _, results = ask(recall, *calls.values())

    for cause, result in zip(calls, results, strict=True):
        assert result["isError"]
        assert cause in result["content"][0]["text"]


def test_http_needs_the_token_or_else_a_local_name(recall):
    api = recall.site.api
    answer = requests.post(f"{api.url}/mcp", json={}, headers={"Host": "shop.test"}, timeout=60)

    assert answer.status_code == (401 if api.token else 403)
