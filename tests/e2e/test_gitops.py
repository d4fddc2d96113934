"""How the resources look to the tools that apply them and wait for them."""

import pytest
from harness.approvals import changed
from harness.gitops import Flux, argocd, kstatus
from harness.kubernetes import message
from harness.manual import example
from harness.release import AS_APPROVER, name_of

# As `kubectl wait`, kstatus and Argo CD see it.
WORKING = (None, "InProgress", "Progressing")
HOLDING = (None, "InProgress", "Suspended")
DONE = ("Ready", "Current", "Healthy")
STALLED = ("Stalled", "Failed", "Degraded")


@pytest.fixture(scope="module")
def flux(site):
    return Flux(site.kubectl)


def looks(kubectl, resource):
    def is_met(condition):
        wanted = [f"--for=condition={condition}", "--timeout=0"]
        return kubectl("wait", name_of(resource), *wanted, status=None).returncode == 0

    live = kubectl.get(name_of(resource))
    health, said = argocd(live)
    assert said == (message(live) or "Waiting for the operator")
    return next(filter(is_met, ("Ready", "Stalled")), None), kstatus(live), health


@pytest.mark.parametrize("kind", ["Campaign", "Quarantine", "ReplayApproval"])
def test_an_object_that_no_operator_has_seen_is_not_healthy(site, kind):
    unwatched, resource = site.replays, example(kind, "unseen")
    unwatched.apply(resource)

    assert looks(unwatched, resource) == WORKING


def test_a_recovery_shows_progress_then_success_and_pruning_undoes_nothing(site, scenario, flux):
    kubectl, approval = site.kubectl, scenario.hold().approval()
    hold = site.hold_of(scenario.quarantine)
    assert [looks(kubectl, it) for it in hold] == [HOLDING] * 2

    # With no room for a pod, it stays under way for as long as we need.
    site.replays("create", "quota", "full", "--hard=pods=0")
    try:
        site.replays.await_status("quota/full", lambda status: "hard" in status)
        assert flux.apply(approval) == {"created"}
        kubectl.await_status(name_of(approval), lambda it: "quota" in str(it["conditions"]))
        assert looks(kubectl, approval) == WORKING
    finally:
        site.replays("delete", "quota/full")

    flux("wait", approval)
    assert scenario.states() == ["SUPERSEDED"]
    site.await_ready(*map(name_of, hold))
    assert [looks(kubectl, it) for it in (approval, *hold)] == [DONE] * 3
    assert flux.apply(approval) == {"unchanged"}

    def effects():
        site.settle()
        pods = len(site.replay_pods.of(approval))
        return site.api.receipts(agent=scenario.agent), site.catalog.writes(), pods

    before = effects()
    flux("prune", approval)
    assert effects() == before
    again = [approval, changed(approval, f"{scenario.agent}-copy")]
    assert flux.apply(*again) == {"created"}
    flux("wait", *again)
    assert effects() == before


def test_a_refusal_or_a_failure_ends_the_wait(site, scenario, flux):
    failing = scenario.hold().approval("exit 3")
    unsigned = changed(failing, f"{scenario.agent}-unsigned", reason="Another", signatures=[])
    unreadable = scenario.campaign(asset="urn:li:")
    release = site.release(name_of(site.hold_of(scenario.quarantine)[0]), "Checked")
    release["spec"]["release"]["signatures"] = []

    for resource in (unsigned, failing, unreadable, release):
        flux.apply(resource)
        assert "stalled resources" in flux("wait", resource, status=1).stderr
        assert looks(site.kubectl, resource) == STALLED
    assert scenario.states() == ["STALE"]


def test_holds_and_releases_can_be_kept_in_git(site, scenario, flux):
    quarantine = scenario.ingest().decide().own_quarantine()
    dry_run = scenario.campaign(dryRun=True)
    flux.apply(quarantine, dry_run)
    flux("wait", dry_run)
    site.kubectl.await_phase(name_of(quarantine), "Holding")

    flux("prune", quarantine)
    assert scenario.states() == ["AT_RISK"]
    flux.apply(quarantine)
    site.kubectl.await_phase(name_of(quarantine), "Holding")

    released = site.release(name_of(quarantine), "Checked")
    assert flux.apply(released) == {"configured"}
    flux("wait", released)
    assert flux.apply(released, dry_run) == {"unchanged"}
    assert not scenario.decisions()[0]["quarantined"]


def test_git_cannot_undo_a_revocation(site, scenario, flux):
    approval = scenario.hold().approval("sleep 600", "--timeout-seconds=600")
    flux.apply(approval)
    site.kubectl.patch_spec(name_of(approval), {"revoked": True}, AS_APPROVER)
    site.kubectl.await_phase(name_of(approval), "Revoked")

    assert "cannot be undone" in flux("apply", approval, status=1).stderr
    flux.apply(approval | {"spec": approval["spec"] | {"revoked": True}})
    assert looks(site.kubectl, approval) == STALLED
