"""The read-only API, on both databases."""

import json

import pytest
import requests
from harness.clients import document_urn
from harness.marker import assert_raw_free
from harness.process import edit_json
from jsonschema import Draft202012Validator

NOTHING = dict.fromkeys(["held", "stale", "at_risk", "unknown", "recovered", "released"], 0)


def short(identifier, digits=12):
    return identifier.rpartition(":")[2][:digits]


def ids(page, member="receipt_id"):
    return [item[member] for item in page["items"]]


def test_every_route_answers_as_its_document_says_and_shows_no_value(recall):
    document = recall.get("openapi.json")
    subjects = {
        "receipts": [recall.recovered[0], recall.held[0], recall.successors[0]],
        "campaigns": [recall.campaign, recall.harmless],
        "recoveries": [recall.approval],
    }
    queries = {"lookup": {"q": recall.scenario.agent}, "gate": {"run_id": recall.runs[2]}}
    said = {}
    for route, operations in document["paths"].items():
        path = route.removeprefix("/api/v1/")
        if "get" not in operations:
            continue
        schema = operations["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        validator = Draft202012Validator(schema | {"components": document["components"]})
        query = queries.get(path, {})
        for subject in subjects.get(path.split("/")[0], [None]):
            answer = recall.get(path.format(id=subject), **query)
            validator.validate(answer)
            said[path] = said.get(path, "") + json.dumps(answer)

    assert len(said) >= 18
    assert_raw_free("the API", "".join(said.values()), control=recall.scenario.agent)
    digests = recall.value_digests()
    assert [it for it, text in said.items() if any(d in text for d in digests)] == ["receipts/{id}"]


def test_decisions_are_listed_by_campaign_state_and_hold(recall):
    def listed(**filters):
        return sorted(ids(recall.get("receipts", **filters)))

    assert listed(campaign=recall.campaign) == sorted(recall.recovered + recall.held)
    assert listed(quarantined="true") == listed(state="STALE") == sorted(recall.held)
    assert listed(campaign=recall.campaign, state="SUPERSEDED") == sorted(recall.recovered)
    assert listed(campaign=recall.harmless) == []
    field = f"urn:li:schemaField:({recall.scenario.dataset},amount)"
    assert listed(urn=field, state="UNAFFECTED") == sorted(recall.successors)


def test_a_campaign_gives_its_reach_by_agent_and_reason(recall):
    campaign = recall.get(f"campaigns/{recall.campaign}")

    counts = NOTHING | {"held": 2, "stale": 2, "recovered": 2}
    assert (campaign["phase"], campaign["decisions"]) == ("OPEN", counts)
    ((hold,), (reason,)) = campaign["quarantines"], campaign["reasons"]
    assert (hold["name"], hold["decisions"]) == (recall.quarantine, counts)
    assert reason["reason_code"] == "OBSERVED_MATERIAL_DEPENDENCY_CHANGED"
    assert campaign["incident_urn"] in recall.site.catalog.incidents(recall.scenario.dataset)
    assert [it["phase"] for it in recall.get("campaigns")["items"]] == ["OPEN", "SETTLED"]
    assert ids(recall.get("campaigns", open="true"), "campaign_id") == [recall.campaign]


def test_the_overview_counts_each_decision_once(recall):
    for period, intervals in [("day", 24), ("week", 28), ("month", 30)]:
        overview = recall.get("overview", period=period)
        activity = overview["activity"]
        totals = [sum(it[name] for it in activity) for name in ("decided", "held", "recovered")]
        assert (len(activity), totals) == (intervals, [8, 5, 2])
    assert overview["decisions"] == NOTHING | {"held": 2, "stale": 2, "recovered": 2, "released": 1}


def test_an_explanation_runs_from_the_reads_to_the_successor(recall):
    story = recall.get(f"receipts/{recall.recovered[0]}/explanation")

    kinds = [event["kind"] for event in story["timeline"]]
    assert kinds == ["READ", "DECIDED", "SPARED", "CHANGED", "HELD", "REPLAYED"]
    assert story["timeline"][2]["campaign_id"] == recall.harmless
    assert [link["receipt_id"] for link in story["chain"]] == [
        recall.recovered[0],
        recall.successors[0],
    ]
    assert recall.get(f"receipts/{recall.successors[0]}/chain") == story["chain"]
    assert story["publication"]["document"] == "VERIFIED"
    released = recall.get(f"receipts/{recall.excused.receipt_ids()[0]}/explanation")
    assert released["timeline"][-1]["text"] == "Let stand by approver: Checked"


def test_a_revoked_signer_shows_at_once(recall):
    path, signers = f"receipts/{recall.held[0]}/verification", recall.site.signers
    assert recall.get(path)["valid"]
    try:
        edit_json(signers, lambda policy: policy["signers"][0].update(status="REVOKED"))
        verification, trust = recall.get(path), recall.get("trust")
    finally:
        edit_json(signers, lambda policy: policy["signers"][0].update(status="ACTIVE"))

    assert (verification["valid"], verification["failed_checks"]) == (False, [])
    assert "SIGNER_REVOKED" in verification["trust_failures"]
    assert trust["signers"]["keys"][0]["status"] == "REVOKED"


def test_pages_of_one_add_up_to_each_list(recall):
    lists = ["campaigns", "recoveries", "audit", f"recoveries/{recall.approval}/replays"]
    for path in [*lists, "receipts", f"receipts/{recall.held[0]}/findings"]:
        whole, page = recall.get(path)["items"], recall.get(path, limit=1)
        items = page["items"]
        while page["next"] and len(items) <= len(whole):
            page = recall.get(path, limit=1, cursor=page["next"])
            items += page["items"]
        assert items == whole != [], path


def test_anything_is_found_by_what_a_person_has_in_hand(recall):
    held, scenario = recall.held[0], recall.scenario
    names = {
        ("DECISION", held): [
            *(held, short(held, 8), short(held).upper(), document_urn(held)),
            *(recall.runs[2], scenario.spans[recall.runs[2]]["traceId"]),
        ],
        ("CAMPAIGN", recall.campaign): [short(recall.campaign), recall.quarantine],
        ("RECOVERY", recall.approval): [short(recall.approval)],
        ("AGENT", scenario.agent): [scenario.agent],
        ("ASSET", scenario.dataset): [scenario.dataset, f"{scenario.agent}.TABLE"],
    }
    for meant, texts in names.items():
        for text in texts:
            first, *_ = recall.get("lookup", q=text)
            assert (first["kind"], first["id"]) == meant
    assert recall.get("lookup", q="%") == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        (f"campaigns/gbx:invalidation:sha256:{'0' * 64}", 404),
        (f"recoveries/gbx:replay-approval:sha256:{'0' * 64}/replays", 404),
        (f"receipts/gbx:receipt:sha256:{'0' * 64}/publication", 404),
        ("nothing", 404),
        ("campaigns?opne=true", 400),
        ("recoveries?cursor=7", 400),
        ("audit?subject=%00", 400),
        ("lookup?q=+", 400),
        ("overview?period=year", 400),
    ],
)
def test_a_bad_request_is_answered_with_its_cause(recall, path, status):
    response = recall.site.api.request("GET", f"/api/v1/{path}")

    assert response.status_code == status
    assert response.json()["error"]["message"]


def test_a_caller_needs_the_token_or_else_a_local_name(recall):
    api = recall.site.api
    strangers = [{}, {"Authorization": "Bearer wrong"}] if api.token else [{"Host": "shop.test"}]
    for headers in strangers:
        response = requests.get(f"{api.url}/api/v1/campaigns", headers=headers, timeout=60)
        assert response.status_code == (401 if api.token else 403)
