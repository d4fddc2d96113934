"""The gate, on `glassbox dev`: each way in which a yes could be wrong."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import spans
from harness.dev import Dev
from harness.process import edit_json, eventually, glassbox
from harness.scenario import Scenario


def ask(site, run_id, **terms):
    """The answer, and then its reasons."""
    (ruling,) = site.api.get("/api/v1/gate", run_id=run_id, **terms).json()["decisions"]
    return [ruling["answer"], *ruling["reasons"]]


def comes_to(site, run_id, *expected, **terms):
    eventually(lambda: ask(site, run_id, **terms) == list(expected), f"{expected} for {run_id}")


def decided(scenario, changes=None, reads=None):
    """The id of one more run, with other attributes (None removes one) or another read."""
    span = scenario.new_run()
    kept = [it for it in span["attributes"] if it["key"] not in (changes or {})]
    span["attributes"] = kept + spans.attributes({k: v for k, v in (changes or {}).items() if v})
    if reads:
        read = {"entity_type": "document", "state": "OBSERVED", "role": "INPUT"}
        members = {f"glassbox.evidence.{key}": value for key, value in read.items()}
        span["events"][0]["attributes"] = spans.attributes(
            members | {"glassbox.datahub.urn": reads}
        )
    assert spans.export(scenario.site.receiver, [span]).json() == {}
    return list(scenario.spans)[-1]


def behind_its_back(site, statement):
    with closing(sqlite3.connect(site.data / "state.sqlite3", timeout=30)) as database:
        database.executescript(statement)


def stall(site, duty):
    """Keeps any worker from claiming that duty, as if there were none."""
    condition = f"new.duty = '{duty}' AND new.fence > old.fence"
    trigger = f"BEFORE UPDATE ON obligations WHEN {condition} BEGIN SELECT raise(IGNORE); END"
    behind_its_back(site, f"CREATE TRIGGER stall {trigger}")


def test_a_decision_stands_until_it_is_held_and_again_once_it_is_released(site, scenario):
    run_id = decided(scenario.ingest())
    assert "YES" in site.glassbox("gate", run_id, "--wait-seconds=60").stdout

    scenario.ingest(amount="text").await_hold()
    assert ask(site, run_id) == ["NO", "QUARANTINED"]
    assert "QUARANTINED" in site.glassbox("gate", run_id, status=1).stdout

    site.glassbox("release", scenario.quarantine, "--reason=Harmless", "--key", site.approver_key)
    assert ask(site, run_id) == ["YES"]


def test_a_recovered_decision_is_a_no_and_its_successor_a_yes(site, scenario):
    site.recover(scenario.hold().approval())
    (run_id,), (receipt_id,) = scenario.spans, scenario.receipt_ids()
    successor = site.successor(receipt_id)

    (ruling,) = site.api.get("/api/v1/gate", run_id=run_id).json()["decisions"]
    assert (ruling["reasons"], ruling["superseded_by"]) == (["SUPERSEDED"], successor["receipt_id"])
    comes_to(site, successor["run"]["run_id"], "YES")


def test_the_answer_on_many_is_the_worst_and_an_unknown_run_is_unproven(site, scenario):
    good = decided(scenario.ingest())
    failed = scenario.new_run() | {"status": {"code": 2}}
    (status,) = (it for it in failed["attributes"] if it["key"] == "glassbox.run.status")
    status["value"] = {"stringValue": "FAILED"}
    spans.export(site.receiver, [failed])
    comes_to(site, good, "YES")

    answer = site.api.request("POST", "/api/v1/gate", json={"run_ids": [good, "nobody", good]})
    assert (answer.json()["answer"], answer.headers["Cache-Control"]) == ("UNPROVEN", "no-store")
    assert [it["reasons"] for it in answer.json()["decisions"]] == [[], ["UNKNOWN_DECISION"], []]
    site.glassbox("gate", good, "nobody", status=2)
    printed = site.glassbox("gate", "nobody", *scenario.spans, "--json", status=1).stdout
    assert json.loads(printed)["decisions"][-1]["reasons"] == ["RUN_FAILED"]


@pytest.mark.parametrize(
    "question",
    [
        {"run_ids": []},
        {"run_ids": ["a"] * 1001},
        {"run_ids": ["nul\0"]},
        {"run_ids": ["a"], "max_lag_seconds": 3601},
        {"run_ids": ["a"], "require_hole": True},
    ],
    ids=["none", "too many", "NUL", "too lax", "misspelt"],
)
def test_a_malformed_question_gets_no_answer(site, question):
    answer = site.api.request("POST", "/api/v1/gate", json=question)
    assert (answer.status_code, list(answer.json())) == (400, ["error"])


def test_the_openapi_document_has_both_routes(site):
    document = site.api.get("/api/v1/openapi.json").json()
    assert document["paths"]["/api/v1/gate"].keys() == {"get", "post"}
    assert document["components"]["schemas"]["GateAnswer"]["enum"] == ["YES", "UNPROVEN", "NO"]


def test_missing_provenance_is_never_a_yes(site, scenario):
    comes_to(site, decided(scenario), "UNPROVEN", "ASSET_UNVERIFIED")
    scenario.ingest()
    lost_a_span = decided(scenario, {"glassbox.run.tool_calls": 1})
    comes_to(site, lost_a_span, "UNPROVEN", "PROVENANCE_MISSING")

    uncounted = decided(scenario, {"glassbox.run.tool_calls": None})
    comes_to(site, uncounted, "YES")
    assert ask(site, uncounted, require_whole="true") == ["UNPROVEN", "RUN_NOT_PROVEN_WHOLE"]


def test_doubt_passes_to_the_decisions_that_used_one(site, scenario):
    def user_of(run_id):
        return decided(scenario, reads=f"urn:li:document:glassbox.run.{run_id}")

    sound, blind = decided(scenario.ingest()), decided(scenario, {"glassbox.run.tool_calls": 1})
    comes_to(site, user_of(user_of(sound)), "YES")
    for doubtful in (user_of(blind), "nobody"):
        assert ask(site, user_of(doubtful)) == ["UNPROVEN", "USED_DECISION_UNPROVEN"]
    unknown_receipt = decided(scenario, reads=f"urn:li:document:glassbox.receipt.{'0' * 64}")
    assert "USED_DECISION_UNPROVEN" in ask(site, unknown_receipt)


def test_a_hold_on_a_sub_agent_holds_its_caller(site, scenario):
    sub_agent = Scenario(site).ingest()
    caller = scenario.ingest().new_run()
    (count,) = (it for it in caller["attributes"] if it["key"] == "glassbox.run.child_runs")
    count["value"] = {"intValue": 1}
    called = sub_agent.new_run() | {"traceId": caller["traceId"], "parentSpanId": caller["spanId"]}
    spans.export(site.receiver, [caller, called])
    (run_id,) = scenario.spans
    comes_to(site, run_id, "YES")

    site.glassbox("hold", *sub_agent.receipt_ids(), "--reason=Suspect")
    comes_to(site, run_id, "NO", "QUARANTINED")
    (hold,) = site.quarantines(scenario.agent)
    site.glassbox("release", hold["name"], "--reason=Harmless", "--key", site.approver_key)
    assert ask(site, run_id) == ["YES"]


def test_a_change_or_a_hold_that_is_not_yet_assessed_is_no_yes(own_site):
    site = own_site
    changed, named, by_agent, other = (Scenario(site).ingest() for _ in range(4))
    runs = [decided(it) for it in (changed, named, by_agent, other)]
    for run_id in runs:
        comes_to(site, run_id, "YES")

    stall(site, "assessment")
    changed.ingest(amount="text")
    whole_agent = ["--agent", by_agent.agent, "--to=2999-01-01T00:00:00Z"]
    with ThreadPoolExecutor() as holds:
        for what in (named.receipt_ids(), whole_agent):
            holds.submit(site.glassbox, "hold", *what, "--reason=Suspect")
        for run_id in runs[:3]:
            comes_to(site, run_id, "UNPROVEN", "ASSESSMENT_PENDING")
        assert ask(site, runs[3]) == ["YES"]
        behind_its_back(site, "DROP TRIGGER stall")
    for run_id in runs[:3]:
        comes_to(site, run_id, "NO", "QUARANTINED")


def test_an_asset_that_has_not_been_compared_with_the_catalog_is_no_yes(own_site):
    site, scenario = own_site, Scenario(own_site).ingest()
    stall(site, "survey")
    run_id = decided(scenario)
    comes_to(site, run_id, "UNPROVEN", "ASSESSMENT_PENDING")
    behind_its_back(site, "DROP TRIGGER stall")
    comes_to(site, run_id, "YES")


def test_a_log_that_nobody_reads_and_spans_that_nobody_compiles_are_no_yes(own_site):
    site = own_site
    run_id = decided(Scenario(site).ingest())
    comes_to(site, run_id, "YES")
    site.server.stop()

    def reasons(seconds):
        printed = site.glassbox("gate", run_id, "--json", "--max-lag-seconds", seconds, status=None)
        return printed.returncode, json.loads(printed.stdout)["decisions"][0]["reasons"]

    eventually(lambda: reasons(1) == (2, ["CHANGE_LOG_LAGGING"]), "the bound to pass")
    assert reasons(3600) == (0, [])
    behind_its_back(site, "UPDATE fragments SET compiled = 0, staged_at = 0")
    assert reasons(3600) == (2, ["SPANS_PENDING"])
    behind_its_back(site, "UPDATE intake SET caught_up_at = caught_up_at + 86400000")
    assert "CHANGE_LOG_LAGGING" in reasons(3600)[1]
    glassbox("gate", run_id, "--data-dir", site.data / "mistyped", status=2)


def test_spans_that_were_set_aside_as_unreadable_are_no_yes(own_site):
    site = own_site
    run_id = decided(Scenario(site).ingest())
    comes_to(site, run_id, "YES")

    behind_its_back(site, "UPDATE fragments SET body = x'00', compiled = 0, staged_at = 0")
    eventually(lambda: "UNREADABLE_ROW" in site.glassbox("refusals").stdout, "the row to be found")
    assert ask(site, run_id) == ["UNPROVEN", "SPANS_PENDING"]


def test_a_receipt_whose_signer_is_revoked_is_no_yes(own_site):
    site = own_site
    run_id = decided(Scenario(site).ingest())
    comes_to(site, run_id, "YES")

    edit_json(site.signers, lambda policy: policy["signers"][0].update(status="REVOKED"))
    assert ask(site, run_id) == ["UNPROVEN", "RECEIPT_UNTRUSTED"]
    site.glassbox("gate", run_id, status=2)
    site.signers.write_text("{")
    assert ask(site, run_id) == ["UNPROVEN", "RECEIPT_UNTRUSTED"]


def test_a_damaged_receipt_is_no_yes_and_is_not_served(own_site):
    site = own_site
    run_id = decided(Scenario(site).ingest())
    comes_to(site, run_id, "YES")
    (decision,) = site.api.receipts(run_id=run_id)
    path = f"/api/v1/receipts/{decision['receipt_id']}"

    behind_its_back(site, "DROP TRIGGER receipts_no_update; UPDATE receipts SET body = id")
    assert ask(site, run_id) == ["UNPROVEN", "RECEIPT_UNTRUSTED"]
    assert site.api.request("GET", path).status_code == 503
    assert site.api.get(f"{path}/verification").json()["valid"] is False


def test_a_decision_that_changes_no_longer_hold_is_a_no(tmp_path):
    site = Dev(tmp_path)
    scenario, config = Scenario(site), tmp_path / "glassbox.yaml"
    config.write_text(json.dumps({"agents": {scenario.agent: {"lifetime": "1s"}}}))
    site.server.command.append(f"--config={config}")
    with site:
        comes_to(site, decided(scenario.ingest()), "NO", "LIFETIME_OVER")
