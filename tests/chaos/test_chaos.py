"""The promises hold through faults, and the checker would say if they did not."""

import copy
import json

import pytest
from checker import Evidence, check
from faults import API_SERVER_PORT
from harness import spans
from harness.clients import document_urn
from harness.process import eventually, glassbox
from harness.scenario import Scenario


def test_every_promise_holds(rig, ledger, verdict):
    assert not verdict, "\n".join(map(str, verdict))
    assert ledger.answers[503] > 0, "the faults must have been felt"
    assert min(map(len, (ledger.sealed, ledger.changed, ledger.witnessed))) > 0
    for host in rig.receivers + rig.operators:
        assert "panicked" not in host.log.read_text()


def test_each_receipt_says_what_its_agent_sent(rig, ledger):
    receipts = Evidence(rig).receipts
    for scenario in ledger.scenarios:
        for run_id in scenario.spans.keys() & receipts.keys():
            signed = rig.api.receipt(receipts[run_id][0])
            (sent,) = spans.attributes(
                {"glassbox.output.digest": signed.json()["output"]["digest"]["value"]}
            )
            assert sent in scenario.spans[run_id]["attributes"]
    glassbox("verify", "-", f"--signer-trust-policy={rig.signers}", stdin=signed.content)


def test_a_leader_that_cannot_hear_of_its_loss_is_stopped_by_the_database(rig, ledger):
    rig.await_health()
    (former,) = rig.leaders()
    with former.partitioned(API_SERVER_PORT):
        others = [host for host in rig.operators if host is not former]
        eventually(lambda: rig.leaders() == others, "the other to lead alone")


def test_runs_of_an_outage_are_listed_and_published_unaided(rig, ledger):
    scenario = Scenario(rig).ingest()
    ledger.scenarios.append(scenario)

    def leave_a_run(mood):
        with rig.unruly.behaving(mood):
            span, run_id = scenario.new_run(), next(reversed(scenario.spans))
            ledger.send(rig.receiver, run_id, span, last=True)
            assert run_id in ledger.staged
            return json.loads(rig.glassbox("outbox", "--json").stdout)["items"]

    leave_a_run("is down")
    listed = {it["subject"]: it["cause"] for it in leave_a_run("drops writes")}
    rig.settle()
    first, second = scenario.receipt_ids()
    assert listed[second] == "DataHub accepted a write that it does not show"
    assert rig.catalog.document(first)

    rig.catalog.request("DELETE", f"/openapi/v3/entity/document/{document_urn(second)}")
    assert not rig.catalog.document(second)
    rig.glassbox("repair")
    eventually(lambda: rig.catalog.document(second), "the sweep")


def forget_a_run(ledger, found):
    del found.receipts[next(iter(ledger.sealed))]


def answer_early(ledger, _):
    ledger.sealed[next(iter(ledger.sealed))] = 0


def edit_history(ledger, found):
    found.history.remove(next(iter(ledger.witnessed)))


def replay_again(_, found):
    found.receipts["another replay"] = ["gbx:receipt:sha256:00"]


def lose_the_resources(_, found):
    found.resources.clear()


@pytest.mark.parametrize(
    ("damage", "promise"),
    [
        (forget_a_run, "what was taken in is never lost"),
        (answer_early, "200 means that the catalog has it"),
        (edit_history, "history is never edited"),
        (replay_again, "no decision is recovered twice"),
        (lose_the_resources, "an approval ends, and says what it did"),
    ],
)
def test_the_checker_sees_damaged_evidence(rig, ledger, damage, promise):
    ledger, found = copy.copy(ledger), Evidence(rig)
    ledger.sealed = dict(ledger.sealed)
    assert promise not in dict(check(ledger, found))
    damage(ledger, found)
    assert promise in dict(check(ledger, found))


@pytest.mark.parametrize(
    ("table", "bug", "promise"),
    [
        # The assessor passes over every other run.
        (
            "findings",
            "IF NEW.run % 2 = 0 THEN RETURN NULL",
            "no change is missed, and none is imagined",
        ),
        # A tag is sealed before it is written.
        ("obligations", "IF NEW.duty = 'tag' THEN NEW.done = 9", "exactly the held are tagged"),
    ],
    ids=["findings", "tags"],
)
def test_the_checker_catches_a_bug_planted_in_the_running_system(rig, ledger, table, bug, promise):
    rig.query(f"""CREATE FUNCTION bug() RETURNS trigger LANGUAGE plpgsql
                      AS $$ BEGIN {bug}; END IF; RETURN NEW; END $$;
                  CREATE TRIGGER bug BEFORE INSERT ON {table}
                      FOR EACH ROW EXECUTE FUNCTION bug()""")
    try:
        scenario = Scenario(rig).ingest().decide(runs=2).ingest(amount="text")
        rig.settle()
    finally:
        rig.query("DROP FUNCTION bug CASCADE")
    ledger.scenarios.append(scenario)
    ledger.changed.add(scenario.agent)

    caught = [it.promise for it in check(ledger, Evidence(rig)) if scenario.agent in it.subject]
    assert promise in caught
