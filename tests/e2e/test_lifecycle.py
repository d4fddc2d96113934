"""Losing the cluster, and removing GlassBox. These come last, as they take the site apart."""

import yaml
from harness.approvals import changed
from harness.kubernetes import message, reason
from harness.process import REPOSITORY, eventually, run
from harness.release import name_of
from harness.scenario import Scenario

FOR_EVER = ("sleep 600", "--timeout-seconds=600")


def recalls(site):
    """Applies one object of each fate. Returns them as Git has them, with their reasons."""
    kubectl = site.kubectl
    declared, released, held = (Scenario(site).ingest().decide() for _ in range(3))
    campaign, lifted, standing = (
        declared.campaign(),
        released.own_quarantine(),
        held.own_quarantine(),
    )
    for resource in (campaign, lifted, standing):
        kubectl.apply(resource)
        kubectl.await_reason(name_of(resource), "DecisionsHeld")
    release = site.release(name_of(lifted), "Checked")
    site.apply(release)

    declared.await_hold()
    failed, revoked = declared.approval("exit 3"), declared.approval(*FOR_EVER)
    closed = declared.approval()
    # Git never hears of the revocation.
    site.apply(changed(revoked, revoked["metadata"]["name"], revoked=True))
    site.apply(failed)
    kubectl.await_phase(name_of(failed), "Failed")
    site.recover(closed)
    return [
        (campaign, "Resolved"),
        (release, "Released"),
        (standing, "DecisionsHeld"),
        (failed, "Failed"),
        (revoked, "Revoked"),
        (closed, "Closed"),
    ]


def test_a_new_cluster_gets_the_resources_back_and_runs_nothing(site, scenario, tmp_path):
    def standing(name, why):
        resource = site.kubectl.await_reason(name, why)
        detail = resource["status"] | {"conditions": None, "observedGeneration": None}
        return detail, message(resource)

    directory = recalls(site)
    for number, (resource, _) in enumerate(directory):
        (tmp_path / f"{number}.yaml").write_text(yaml.safe_dump(resource))
    operators_own = [(it, reason(it)) for it in site.hold_of(scenario.hold().quarantine)]
    wanted = [(name_of(resource), why) for resource, why in directory + operators_own]
    site.settle()
    before = ([standing(*it) for it in wanted], site.catalog.writes())

    run(REPOSITORY / "tests" / "estate" / "cluster", "rebuild", timeout=600)
    assert "glassbox" not in site.kubectl("get", "crds,pods", "--all-namespaces").stdout
    site.install()
    site.kubectl("apply", f"--filename={tmp_path}")
    after = [standing(*it) for it in wanted]
    eventually(site.is_idle, "GlassBox to settle")
    assert (after, site.catalog.writes()) == before

    # The watch is in order, so having seen this pod it would have seen any earlier one.
    approval = scenario.approval()
    site.recover(approval)
    assert list(site.replay_pods.pods().values()) == site.replay_pods.of(approval) != []


def test_removing_it_hangs_on_nothing_and_releases_nothing(site, scenario):
    # A hold of our own needs no change log, for which a new operator may still be waiting.
    site.kubectl.apply(scenario.ingest().decide().campaign())
    approval = scenario.await_hold().approval(*FOR_EVER)
    site.apply(approval)
    site.replay_pods.await_running(approval)
    site.hold_of(scenario.quarantine)
    (receipt,) = scenario.receipt_ids()

    run("helm", "uninstall", "glassbox", "--wait", f"--namespace={site.kubectl.name}", timeout=360)
    assert {it["kind"] for it in site.kubectl.items("glassbox")} == {
        "Campaign",
        "Quarantine",
        "ReplayApproval",
    }
    site.kubectl("delete", "namespace", site.kubectl.name, "--timeout=3m")

    namespaces = {it["metadata"]["name"] for it in site.kubectl.items("namespaces")}
    assert not namespaces & {site.kubectl.name, site.replays.name}
    assert site.catalog.is_tagged(receipt)
