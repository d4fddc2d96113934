"""Every raw value of every test carries a marker, which must be nowhere but in the value store."""

import json
from pathlib import Path

from harness.kubernetes import setting
from harness.marker import MARKER, assert_raw_free, files, holds
from harness.process import eventually


def test_the_marker_went_through_the_replay_pod(aftermath):
    (request,) = aftermath.new_outputs()

    assert holds(request["input"], MARKER)
    assert holds(request["evidence"][0]["value"], MARKER)


def test_no_raw_value_is_in_the_database(site, aftermath):
    # The control is only ever inside a receipt, which is stored compressed.
    assert_raw_free("the database", site.database.dump(), control="observed_image_id")


def test_no_raw_value_is_in_the_catalog_or_its_change_log(site, aftermath):
    requests = b"".join(request.body for request in site.tap.requests)

    assert_raw_free("the requests to the catalog", requests, aftermath.agent)
    assert_raw_free("the catalog", json.dumps(site.catalog.entities()), aftermath.agent)
    assert_raw_free("the change log", site.change_log.contents(), aftermath.agent)


def test_no_raw_value_is_in_a_resource_or_an_event(site, aftermath):
    for kinds in ("campaigns", "quarantines", "replayapprovals", "events"):
        everywhere = site.kubectl("get", kinds, "--all-namespaces", "--output=json").stdout
        assert_raw_free(kinds, everywhere, aftermath.agent)
    assert_raw_free("the replay pods", "".join(site.replay_pods.lines()), site.image("shell"))


def test_no_raw_value_or_secret_is_in_a_log(site, aftermath, pod_logs):
    # A pod that is gone by the time of the search, as replay pods are.
    site.kubectl.run_pod("control", site.image("shell"), "echo CONTROL-$((6 * 7)) >&2")
    eventually(lambda: "control/control" in pod_logs.contents(), "the control's log")
    site.kubectl("delete", "pod/control")
    logs = pod_logs.contents()

    replays = site.replay_pods.of(aftermath.applied)
    assert replays
    assert {f"{pod['metadata']['name']}/agent" for pod in replays} <= logs.keys()
    assert {name.partition("/")[2] for name in logs} >= {"operator", "receiver", "launcher"}
    of_pods = b"".join(logs.values())
    assert_raw_free("the pods' logs", of_pods, "CONTROL-42")
    assert [name for name, secret in site.secrets.items() if holds(of_pods, secret)] == []

    daemons = Path(setting("DAEMON_LOGS"))
    of_daemons = files(daemons.parent.glob(daemons.name))
    assert_raw_free("the cluster's logs", of_daemons, replays[0]["metadata"]["name"])
    assert_raw_free("the catalog's log", files([site.directory / "catalog.log"]), "listens on")
