"""Replays in Docker, as the engine itself reports them."""

import json

import pytest
from harness.marker import assert_raw_free
from harness.misbehaviour import Misbehaviour
from harness.process import edit_json, eventually, run
from harness.scenario import Scenario

FOR_EVER = ("sleep 600", "--timeout-seconds=600")


def containers(approval):
    """Approvals are named for the start of their id, and containers are labelled with it."""
    layout = '--format={{.ID}} {{.State}} {{.Label "glassbox.dev/approval"}}'
    listing = run("docker", "ps", "--all", "--filter=label=glassbox.dev/approval", layout).stdout
    rows = [line.split() for line in listing.splitlines()]
    return {
        it: state for it, state, label in rows if label[:6] == approval["metadata"]["name"][-6:]
    }


def start(site, approval):
    """The id of the approval's container, once it runs."""
    site.apply(approval, "--wait-seconds=0", status=1)

    def running():
        return [it for it, state in containers(approval).items() if state == "running"]

    (container,) = eventually(running, "the container")
    return container


def test_the_container_is_confined_and_revoking_removes_it(site, scenario):
    limits = ["--memory-mib=64", "--millicores=500", "--processes=16"]
    approval = scenario.hold().approval(*FOR_EVER, *limits)
    (container,) = json.loads(run("docker", "inspect", start(site, approval)).stdout)
    site.apply(approval, "--revoke")

    host = container["HostConfig"]
    assert (container["Image"], container["Config"]["User"]) == (site.image("shell"), "65533:65533")
    assert (host["NetworkMode"], host["LogConfig"]["Type"]) == ("none", "none")
    assert (host["ReadonlyRootfs"], host["Privileged"], host["CapDrop"]) == (True, False, ["ALL"])
    assert host["SecurityOpt"] == ["no-new-privileges"]
    assert (host["Memory"], host["MemorySwap"]) == (64 << 20, 64 << 20)
    assert (host["NanoCpus"], host["PidsLimit"]) == (500_000_000, 16 + 8)
    mounts = [(mount["Destination"], mount["RW"]) for mount in container["Mounts"]]
    assert (mounts, list(host["Tmpfs"])) == ([("/glassbox-launcher", False)], ["/tmp"])
    eventually(lambda: not containers(approval), "the container to go")
    assert scenario.states() == ["STALE"]


def test_the_agent_is_given_the_corrected_value(site, scenario):
    approval = scenario.hold().approval()
    site.recover(approval)

    (request,) = scenario.new_outputs()
    (correction,) = scenario.corrections()
    assert {read["field"]: read["value"] for read in request["evidence"]} == correction["values"]
    eventually(lambda: not containers(approval), "the container to go")


@pytest.mark.parametrize("script", ["exit 3", "echo not JSON", "sleep 600"])
def test_a_decision_that_fails_stays_held_and_can_be_planned_again(site, scenario, script):
    approval = scenario.hold().approval(script, "--timeout-seconds=1")
    assert "1 failed" in site.apply(approval, status=1).stdout
    assert scenario.states() == ["STALE"]

    site.recover(scenario.approval())
    assert scenario.states() == ["SUPERSEDED"]


def test_misbehaving_tools_fail_alone(site):
    with Misbehaviour(site, "127.0.0.1") as plan:
        plan.check(site.apply(plan.approved, status=1).stdout)

    assert_raw_free("the log", site.server.log.read_bytes(), "listens on")


def test_an_image_with_a_volume_is_refused_once_for_the_whole_plan(site, scenario):
    dockerfile = "FROM scratch\nVOLUME /kept\n"
    image = run("docker", "build", "--quiet", "-", stdin=dockerfile).stdout.strip()
    approval = site.approve(scenario.hold(runs=3).plan(image=image))

    assert "3 failed: SANDBOX_ALTERED" in site.apply(approval, status=1).stdout
    assert site.server.log.read_text().count("the image declares a VOLUME") == 1


def test_distrusting_the_approver_stops_a_replay_that_is_running(own_site):
    approval = Scenario(own_site).hold().approval(*FOR_EVER)
    start(own_site, approval)
    edit_json(own_site.approvers, lambda policy: policy["signers"][0].update(status="REVOKED"))

    assert "no longer allowed" in own_site.apply(approval, status=1).stdout
    eventually(lambda: not containers(approval), "the container to go")


def test_a_replay_that_is_killed_halfway_is_finished_after_a_restart(own_site):
    scenario = Scenario(own_site).hold(runs=2)
    # Long enough that a busy machine sees the container before it has gone.
    approval = scenario.approval("sleep 3; cat", "--timeout-seconds=600")
    start(own_site, approval)
    own_site.server.kill()
    own_site.server.start()

    own_site.recover(approval)
    assert scenario.states() == ["SUPERSEDED"] * 2
    assert len(own_site.api.receipts()) == 4
    eventually(lambda: not containers(approval), "both containers to go")
