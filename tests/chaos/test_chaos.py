"""The promises hold through faults, and the checker would say if they did not."""

import copy
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest
import replicated
from checker import Evidence, check, lasting_violations
from faults import API_SERVER_PORT
from harness import spans
from harness.clients import document_urn
from harness.process import eventually, glassbox
from harness.release import name_of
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
    former = rig.await_leader()
    with former.partitioned(API_SERVER_PORT):
        others = [host for host in rig.operators if host is not former]
        eventually(lambda: rig.leaders() == others, "the other to lead alone")


def test_a_replay_outlives_an_operator_that_is_paused_and_comes_back(rig, ledger):
    first, second = rig.operators
    scenario = Scenario(rig).hold()
    script = "touch /tmp/deciding; until [ -e /tmp/go ]; do sleep 0.1; done; cat"
    approval = scenario.approval(script, "--timeout-seconds=300")

    def deciding(*but):
        pods = {it["metadata"]["name"] for it in rig.replays.items("pods")}.difference(but)
        probe = ["--container=agent", "--", "test", "-e", "/tmp/deciding"]
        return [it for it in pods if rig.replays("exec", it, *probe, status=None).returncode == 0]

    with second.paused():
        rig.kubectl.apply(approval)
        (abandoned,) = eventually(deciding, "the first operator's pod")
    # The first sees its pod go, and cannot yet hear that the work is another's.
    with first.partitioned(replicated.PORT):
        with first.paused():
            (pod,) = eventually(lambda: deciding(abandoned), "the second operator's pod")
            rig.replays("wait", f"pod/{abandoned}", "--for=delete", "--timeout=2m")
        time.sleep(2)  # for it to do harm, if it would
    rig.replays("exec", pod, "--container=agent", "--", "touch", "/tmp/go")
    rig.kubectl.await_phase(name_of(approval), "Closed")

    ledger.scenarios.append(scenario)
    ledger.changed.add(scenario.agent)
    ledger.approvals[approval["metadata"]["name"]] = scenario.spans.keys()
    assert not lasting_violations(rig, ledger)


def test_a_receiver_that_is_paused_in_a_write_holds_up_no_other(rig, ledger):
    scenario, frozen = Scenario(rig).ingest(), rig.receivers[0]
    ledger.scenarios.append(scenario)
    span, (run_id,) = scenario.new_run(), scenario.spans
    waiting = f"client_addr = '{frozen.address}' AND wait_event_type = 'Lock'"

    with ThreadPoolExecutor() as pool, closing(psycopg2.connect(rig.postgres.dsn)) as obstacle:
        obstacle.cursor().execute("LOCK TABLE receipts IN SHARE MODE")
        pool.submit(ledger.send, rig.inlets[0], run_id, span)
        eventually(lambda: rig.query(f"SELECT 1 FROM pg_stat_activity WHERE {waiting}"), "a write")
        with frozen.paused():
            obstacle.rollback()
            eventually(lambda: ledger.send(rig.inlets[1], run_id, span), "another to take the run")
    assert not lasting_violations(rig, ledger)


def test_runs_of_an_outage_are_listed_and_published_unaided(rig, ledger):
    scenario = Scenario(rig).ingest()
    ledger.scenarios.append(scenario)

    def leave_a_run():
        answer = spans.export(rig.receiver, [scenario.new_run()])
        assert (answer.status_code, answer.json()["message"][:7]) == (503, "DataHub")

    def unshown():
        items = json.loads(rig.glassbox("outbox", "--json").stdout)["items"]
        cause = "DataHub accepted a write that it does not show"
        return {it["subject"] for it in items if it["cause"] == cause}

    with rig.unruly.behaving("is down"):
        leave_a_run()
    with rig.unruly.behaving("drops writes"):
        leave_a_run()
        (listed,) = rig.api.receipts(run_id=next(reversed(scenario.spans)))
        eventually(lambda: listed["receipt_id"] in unshown(), "the cause to be listed")
    rig.settle()
    first, second = scenario.receipt_ids()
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


def replay_one_decision_twice(_, found):
    found.replays["gbx:receipt:sha256:00"] = next(iter(found.replays.values()))


def cross_the_answers(_, found):
    successor, replay = found.replays.popitem()
    found.replays[successor] = replay._replace(given="another run's input")


def only_adopt(_, found):
    found.replays.clear()


def lose_the_resources(_, found):
    found.resources.clear()


@pytest.fixture(scope="module")
def evidence(rig, verdict):
    return Evidence(rig)


@pytest.mark.parametrize(
    ("damage", "promise"),
    [
        (forget_a_run, "what was taken in is never lost"),
        (answer_early, "200 means that the catalog has it"),
        (edit_history, "history is never edited"),
        (replay_again, "no decision is recovered twice"),
        (replay_one_decision_twice, "no decision is recovered twice"),
        (cross_the_answers, "a replay answers its own decision"),
        (only_adopt, "the faults fall on replays in pods"),
        (lose_the_resources, "an approval ends, and says what it did"),
    ],
)
def test_the_checker_sees_damaged_evidence(ledger, evidence, damage, promise):
    ledger, found = copy.copy(ledger), copy.deepcopy(evidence)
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
