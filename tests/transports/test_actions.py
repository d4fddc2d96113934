"""The plugin inside the real DataHub Actions framework, fed from Kafka; and its intake."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import requests
from broker import setting
from change_events import assertion_result, dataset, described, record, retyped
from deployment import ROOT, free_port

TOKEN = {"GLASSBOX_INTAKE_TOKEN": "intake-token"}


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def plugin(tmp_path):
    """The package, built and installed: the framework must find it by its entry point."""
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
    ]
    subprocess.run([*install, "--target", tmp_path / "site", ROOT / "sdk/python"], check=True)
    return {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path)}


@pytest.fixture
def pipeline(deployment, topics, registry, address, plugin):
    """Starts `datahub-actions`, with its default of acknowledging an event whose action failed."""
    topics.create(topics.timeseries)
    connection = {
        "bootstrap": setting(),
        "schema_registry_url": registry.url,
        "consumer_config": {"auto.offset.reset": "earliest", "max.poll.interval.ms": 300_000},
    }
    source = {
        "connection": connection,
        "topic_routes": {"mcl": topics.versioned, "mcl_timeseries": topics.timeseries},
        "async_commit_enabled": False,
    }
    config = {
        "name": topics.group,
        "source": {"type": "kafka", "config": source},
        "action": {"type": "glassbox", "config": {"url": f"http://{address}", "kafka": source}},
        "options": {"failed_events_dir": str(deployment.directory)},
    }
    path = deployment.directory / "pipeline.yaml"
    path.write_text(json.dumps(config))
    command = [Path(sys.executable).with_name("datahub-actions"), "actions", "run", "-c", path]
    return lambda **variables: deployment.start(command, **plugin, **variables)


def test_an_event_is_acknowledged_only_once_it_is_durable(deployment, topics, pipeline, address):
    decision = deployment.decide("orders")
    (change,) = topics.send(retyped("orders"))
    first = pipeline(GLASSBOX_INTAKE_TOKEN="mistyped-token")
    first.says(f"GlassBox did not take {change}: ConnectionError")
    control = deployment.control(f"--actions-listen={address}", **TOKEN)
    first.says("answered 401")
    first.stop(signal.SIGINT)
    assert (topics.committed(), control.taken()) == (None, [])
    assert control.gate(decision)["decisions"][0]["reasons"][0] == "CHANGE_LOG_LAGGING"
    assert "mistyped-token" not in first.log

    not_text = record(dataset("other"), "datasetProperties", b"\xff")
    unsendable, last = topics.send(not_text, described())
    (result,) = topics.send(assertion_result("other"), topic=topics.timeseries)
    pipeline(**TOKEN)
    deployment.quarantines(control, decision)
    topics.reaches(3)
    topics.reaches(1, topic=topics.timeseries)
    assert sorted(control.taken()) == sorted([change, last, result])
    assert [miss[:2] for miss in deployment.misses()] == [("UNREADABLE", unsendable)]
    control.catches_up()


def test_progress_counts_only_once_every_partition_has_passed_its_end(deployment):
    control = deployment.control("--actions-listen=127.0.0.1:0", **TOKEN)
    url = f"{control.address('the event intake')}/v1/progress"

    def report(after, done, end, token="intake-token"):
        body = {"after": after, "extents": [{"partition": "p/0", "done": done, "end": end}]}
        headers = {"Authorization": f"Bearer {token}"}
        return requests.post(url, json=body, headers=headers, timeout=30).json().get("now")

    first = report(None, 0, 0)
    assert report(first, 0, 0, token="wrong") is None
    report("2999-01-01T00:00:00Z", 0, 0)
    second = report(first, 1, 5)
    assert control.read_until() is None
    report(second, 5, 9)
    assert control.gate("any")["as_of"] == first


def test_the_intake_refuses_what_it_cannot_take_and_names_the_cause(deployment):
    control = deployment.control("--actions-listen=127.0.0.1:0", **TOKEN)
    url = f"{control.address('the event intake')}/v1/events"

    def post(body, **changed):
        usual = {"Authorization": "Bearer intake-token", "Content-Type": "application/json"}
        answer = requests.post(url, data=body, headers=usual | changed, timeout=30)
        return answer.status_code, answer.json()

    good = json.dumps({"position": "p/0/0", "event": {"changeType": "RESTATE"}})
    assert post(good) == (200, {"result": "ignored"})
    assert post(good, Authorization=None)[0] == 401
    assert post(good, **{"Content-Type": "text/plain"})[0] == 415
    assert post(good.ljust(16 << 20))[0] == 200
    assert post(good.ljust((16 << 20) + 1)) == (413, {"error": "the body is larger than 16 MiB"})
    for body in ("", "[", '{"event": {}}', json.dumps({"position": "p" * 501, "event": {}})):
        assert post(body)[0] == 400
    assert deployment.misses() == []


def test_the_intake_does_not_say_yes_while_the_database_says_no(deployment):
    control = deployment.control("--actions-listen=127.0.0.1:0")
    url = f"{control.address('the event intake')}/v1/events"
    unreadable = {"position": "p/0/0", "event": [1]}
    with closing(sqlite3.connect(deployment.directory / "state/state.sqlite3")) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON missed_events"
            " BEGIN SELECT raise(ABORT, 'the disk is full'); END"
        )
        assert requests.post(url, json=unreadable, timeout=30).status_code == 503
        database.execute("DROP TRIGGER full")
    for _ in range(2):
        assert requests.post(url, json=unreadable, timeout=30).json() == {"result": "set_aside"}
    assert deployment.misses() == [("UNREADABLE", "p/0/0", "the record is not a MetadataChangeLog")]
