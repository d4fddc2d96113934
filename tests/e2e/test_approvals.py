"""What a ReplayApproval can and cannot start."""

from harness.approvals import changed, unsound
from harness.kubernetes import conditions, reason
from harness.process import eventually
from harness.release import AS_APPROVER, name_of
from harness.scenario import ECHO


def test_only_a_sound_approval_starts_a_pod(site, scenario, tmp_path):
    plan = scenario.hold().plan()
    sound, before = site.approve(plan), site.replay_pods.pods().keys()

    tagged = changed(sound, "tagged", image=sound["spec"]["image"].partition("@")[0] + ":latest")
    assert "must be pinned by digest" in site.apply(tagged, status=1).stderr
    for approval, why in unsound(site, plan, tmp_path):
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

    for edit in [{"reason": "Another"}, {"expiresAt": "2999-01-01T00:00:00Z"}, {"signatures": []}]:
        assert "immutable" in kubectl.patch_spec(name, edit, status=1).stderr
    kubectl.patch_spec(name, {"revoked": True}, AS_APPROVER)
    assert conditions(kubectl.await_phase(name, "Revoked"))["Stalled"] == "True"
    eventually(lambda: not site.replays.items("pods"), "the pod to go early", seconds=30)

    for undo in (False, None):
        assert "cannot be undone" in kubectl.patch_spec(name, {"revoked": undo}, status=1).stderr
    kubectl("delete", name)
    site.apply(approval)
    kubectl.await_phase(name, "Revoked")
    assert (len(site.replay_pods.of(approval)), scenario.states()) == (1, ["STALE"])


def test_applying_an_approval_again_runs_nothing(site, scenario):
    approval = scenario.hold().approval()
    site.recover(approval)
    site.settle()
    before = (site.api.receipts(agent=scenario.agent), site.catalog.writes())

    site.kubectl("delete", name_of(approval))
    site.recover(approval)
    site.recover(changed(approval, f"{scenario.agent}-copy"))
    site.settle()

    assert (site.api.receipts(agent=scenario.agent), site.catalog.writes()) == before
    assert len(site.replay_pods.of(approval)) == 1


def test_a_failed_replay_stalls_and_leaves_the_hold(site, scenario):
    approval = scenario.hold().approval(f"{ECHO}; exit 3")
    site.apply(approval)

    failed = site.kubectl.await_phase(name_of(approval), "Failed")
    assert (conditions(failed)["Stalled"], failed["status"]["failed"]) == ("True", 1)
    assert scenario.states() == ["STALE"]
