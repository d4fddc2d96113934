"""What a ReplayApproval can and cannot start."""

from harness.approvals import changed, unsound
from harness.kubernetes import conditions, reason
from harness.marker import MARKER
from harness.process import eventually
from harness.release import AS_APPROVER, name_of


def test_only_a_sound_approval_starts_a_pod(site, scenario, tmp_path):
    plan = scenario.hold().plan()
    sound, before = site.approve(plan), site.replay_pods.pods().keys()

    tagged = changed(sound, "tagged", image=sound["spec"]["image"].partition("@")[0] + ":latest")
    assert "must be pinned by digest" in site.apply(tagged, status=1).stderr
    # Its name begins as that of the allowed registry does.
    elsewhere = site.approve(scenario.plan(image=site.image("shell").replace("/", "1/", 1)))
    for approval, why in [*unsound(site, plan, tmp_path), (elsewhere, "ImageNotAllowed")]:
        site.apply(approval)
        refused = site.kubectl.await_phase(name_of(approval), "Refused")
        assert (reason(refused), conditions(refused)) == (
            why,
            {"Ready": "False", "Stalled": "True"},
        )
        site.kubectl.await_events(refused, {("Warning", why)})
        site.kubectl("delete", name_of(approval), "--wait=false")
    assert scenario.states() == ["STALE"]

    # The watch is in order, so having seen this pod it would have seen any earlier one.
    site.recover(sound)
    (pod,) = site.replay_pods.of(sound)
    assert site.replay_pods.pods().keys() - before == {pod["metadata"]["name"]}


def test_revoking_ends_a_running_replay_for_good(site, scenario):
    approval = scenario.hold().approval("sleep 60", "--timeout-seconds=70")
    kubectl, name = site.kubectl, name_of(approval)
    site.apply(approval)
    site.replay_pods.await_running(approval)

    kubectl.patch_spec(name, {"revoked": True}, AS_APPROVER)
    assert conditions(kubectl.await_phase(name, "Revoked"))["Stalled"] == "True"
    eventually(lambda: not site.replays.items("pods"), "the pod to go early", seconds=30)

    kubectl("delete", name)
    site.apply(approval)
    kubectl.await_phase(name, "Revoked")
    assert (len(site.replay_pods.of(approval)), scenario.states()) == (1, ["STALE"])


def test_status_tells_changed_decisions_from_unchanged(site, scenario):
    scenario.hold(runs=3)
    # Every run gives the answer that the second gave before.
    script = r"""sed -E 's/.*"(\w+) given (agent-\w+)-.*/"\1 decided \2-1"/'"""
    approval = scenario.approval(script)
    site.recover(approval)

    status = site.kubectl.get(name_of(approval))["status"]
    counts = {"recovered": 3, "changed": 2, "unchanged": 1, "failed": 0}
    assert status.items() >= counts.items()


def test_adopting_a_fresh_run_needs_no_image_and_no_pod(site, scenario):
    approval = site.approve(scenario.hold().plan_adoption(f"{MARKER} afresh").stdout)
    site.recover(approval)

    assert scenario.new_outputs() == [f"{MARKER} afresh"]
    assert ("image" in approval["spec"], site.replay_pods.of(approval)) == (False, [])
