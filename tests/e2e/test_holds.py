"""The Campaigns and Quarantines that users apply, and releases."""

import pytest
from harness.approvals import changed
from harness.kubernetes import conditions, message, reason
from harness.manual import example
from harness.process import new_key
from harness.release import AS_APPROVER, name_of

NO_RECEIPT, NO_CAMPAIGN = (f"gbx:{kind}:sha256:{0:064}" for kind in ("receipt", "invalidation"))


def held(scenario):
    return [decision["quarantined"] for decision in scenario.decisions()]


def test_a_dry_run_only_counts_until_it_is_turned_off(site, scenario):
    kubectl = site.kubectl
    campaign = scenario.ingest().decide(runs=2).campaign(dryRun=True)
    name = name_of(campaign)
    scenario.decide()  # after the window
    site.settle()
    writes = site.catalog.writes()

    kubectl.apply(campaign)
    site.await_ready(name)
    site.settle()
    shown = {"PHASE": "DryRun", "WOULD-HOLD": "2", "ASSET": scenario.dataset}
    assert kubectl.columns(name, "--output=wide").items() >= shown.items()
    assert (held(scenario), site.catalog.writes()) == ([False] * 3, writes)

    kubectl.patch_spec(name, {"dryRun": False})
    status = kubectl.await_reason(name, "DecisionsHeld")["status"]
    assert (status["decisions"]["held"], "prediction" in status) == (2, False)
    assert scenario.states() == ["STALE", "STALE", "UNAFFECTED"]
    assert site.catalog.incidents(scenario.dataset) == {status["incident"]: "ACTIVE"}
    (quarantine,) = status["quarantines"]
    assert name_of(site.hold_of(quarantine)[1]) == name

    kubectl("delete", name)
    kubectl.apply(changed(campaign, f"{scenario.agent}-again", dryRun=False))
    again = kubectl.await_reason(f"campaign/{scenario.agent}-again", "DecisionsHeld")["status"]
    assert (again["id"], held(scenario)) == (status["id"], [True, True, False])


def test_a_campaign_on_a_field_that_nobody_read_holds_nothing(site, scenario):
    campaign = scenario.ingest().decide().campaign(fields=["country"])
    site.kubectl.apply(campaign)

    resolved = site.kubectl.await_reason(name_of(campaign), "NothingAffected")
    assert conditions(resolved) == {"Ready": "True"}
    assert (held(scenario), site.catalog.incidents(scenario.dataset)) == ([False], {})


def test_a_quarantine_holds_an_agents_window_even_for_a_late_receipt(site, scenario):
    late = scenario.ingest().decide().new_run()
    quarantine = scenario.own_quarantine()
    site.kubectl.apply(quarantine)
    site.kubectl.await_phase(name_of(quarantine), "Holding")
    scenario.export([late]).decide()

    site.kubectl.await_status(name_of(quarantine), lambda it: it["decisions"]["atRisk"] == 2)
    site.kubectl("delete", name_of(quarantine))
    site.settle()
    assert scenario.states() == ["AT_RISK", "AT_RISK", "UNAFFECTED"]
    assert list(map(site.catalog.is_tagged, scenario.receipt_ids())) == [True, True, False]


@pytest.mark.parametrize(
    ("kind", "spec", "why"),
    [
        ("Quarantine", {"receipts": [NO_RECEIPT], "reason": "Wrong"}, "UnknownReceipt"),
        ("Quarantine", {"campaign": NO_CAMPAIGN, "agent": "any"}, "UnknownQuarantine"),
        ("Campaign", {"id": NO_CAMPAIGN, "asset": "urn:li:tag:any"}, "UnknownCampaign"),
        ("Campaign", example("Campaign", "", asset="urn:li:")["spec"], "InvalidSpec"),
    ],
)
def test_what_the_database_does_not_know_is_refused(site, kind, spec, why):
    resource = example(kind, why.lower()) | {"spec": spec}
    site.kubectl.apply(resource)

    refused = site.kubectl.await_phase(name_of(resource), "Refused")
    assert (reason(refused), conditions(refused)["Stalled"]) == (why, "True")
    site.kubectl("delete", name_of(resource), "--wait=false")


def test_only_a_sound_release_lifts_a_hold(site, scenario, tmp_path):
    kubectl = site.kubectl
    quarantine, campaign = site.hold_of(scenario.hold().quarantine)
    name = name_of(quarantine)
    sound = site.release(name, "Checked against the ledger")
    stranger = site.release(name, "Mine", key=new_key("stranger", tmp_path / "strangers.json"))

    for release, complaint in [
        ({"reason": "Trust me"}, "not signed"),
        (sound["spec"]["release"] | {"reason": "Another"}, "trusted"),
        (stranger["spec"]["release"], "trusted"),
    ]:
        kubectl.patch_spec(name, {"release": release}, AS_APPROVER)
        refused = kubectl.await_reason(name, "ReleaseRefused")
        assert (conditions(refused)["Stalled"], held(scenario)) == ("True", [True])
        assert complaint in message(refused)

    site.apply(sound)
    site.await_ready(name, name_of(campaign))
    kubectl.patch_spec(name, {"release": None}, AS_APPROVER)
    assert kubectl.await_reason(name, "Released")["status"]["decisions"]["released"] == 1
    site.settle()
    assert (held(scenario), site.catalog.is_tagged(*scenario.receipt_ids())) == ([False], False)
    assert list(site.catalog.incidents(scenario.dataset).values()) == ["RESOLVED"]
    assert "Checked against the ledger" in site.glassbox("audit", campaign["spec"]["id"]).stdout


def test_releasing_one_hold_leaves_the_others(site, scenario):
    kubectl, (first, _) = site.kubectl, scenario.hold(runs=2).receipt_ids()
    by_receipt = example("Quarantine", scenario.agent, "agent", "window", receipts=[first])
    kubectl.apply(by_receipt)
    ours, theirs = name_of(by_receipt), name_of(site.hold_of(scenario.quarantine)[0])
    assert kubectl.await_phase(ours, "Holding")["status"]["sample"] == [first]

    release = site.release(theirs, "Checked")
    site.apply(release)
    site.await_ready(theirs)
    kubectl.patch_spec(ours, {"release": release["spec"]["release"]}, AS_APPROVER)
    kubectl.await_reason(ours, "ReleaseRefused")
    site.settle()
    assert (held(scenario), site.catalog.is_tagged(first)) == ([True, False], True)

    site.apply(site.release(ours, "Checked too"))
    site.await_ready(ours)
    assert held(scenario) == [False, False]
