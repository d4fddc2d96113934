"""`glassbox replay plan`, `approve` and `apply`."""

import json

import pytest
import yaml
from harness.approvals import changed, unsound
from harness.marker import MARKER
from harness.process import edit_json, glassbox, new_key
from harness.scenario import Scenario

REFUSALS = {"Unsigned": "not signed", "Expired": "expired at", "Untrusted": "trusted approvers"}


@pytest.fixture(scope="module")
def held(site):
    """Two decisions that no test recovers."""
    return Scenario(site).hold(runs=2)


def plan(held, corrections, *, quarantine=None, image=None, status):
    quarantine, image = quarantine or held.quarantine, image or held.site.image("shell")
    return held.site.plan(quarantine, corrections, image, ["/bin/cat"], status=status)


def approve(site, text, *flags, key=None, status=0):
    key = key or site.approver_key
    return glassbox("replay", "approve", "-", f"--key={key}", *flags, stdin=text, status=status)


def test_planning_needs_a_known_quarantine_and_a_pinned_image(held):
    assert "no quarantine absent" in plan(held, [], quarantine="absent", status=2).stderr
    assert "pinned by digest" in plan(held, [], image="shell:latest", status=2).stderr


@pytest.mark.parametrize(
    ("corrections", "cause"),
    [
        ({"amount": MARKER}, "expected an array"),
        ([{"run": "a", "value": MARKER}], "entry 1"),
        ([{"run": "a", "values": {"amount": MARKER}}] * 2, "entry 2"),
    ],
)
def test_malformed_corrections_are_refused_and_not_quoted(held, corrections, cause):
    refused = plan(held, corrections, status=2)

    assert cause in refused.stderr
    assert MARKER not in refused.stderr


def test_a_plan_says_which_decisions_it_leaves_out(held):
    first, _ = held.corrections()
    partial = plan(held, [first, {"run": "elsewhere", "values": {}}], status=0)
    assert len(json.loads(partial.stdout)["bundles"]) == 1
    assert "no entry for its run" in partial.stderr
    assert "does not hold" in partial.stderr

    empty = plan(held, [first | {"values": {"colour": "red"}}], status=1)
    assert empty.stdout == ""
    assert "no plan was made" in empty.stderr


def test_an_approval_has_each_value_on_one_line(site, held):
    reason = "It was wrong: " + "very " * 40 + "wrong # indeed"
    text = approve(site, held.plan(), f"--reason={reason}").stdout

    spec = yaml.safe_load(text)["spec"]
    assert spec["reason"] == reason
    for key, value in [("reason", reason), ("plan", spec["plan"]), *spec["signatures"][0].items()]:
        assert any(f"{key}: " in line and value in line for line in text.splitlines())


@pytest.mark.parametrize("reason", ["no", "On", "null", "0123", "1_000", "12:30", "2027-01-02"])
def test_a_reason_is_still_text_in_the_older_yaml_that_kubectl_reads(site, held, reason):
    approval = yaml.safe_load(approve(site, held.plan(), f"--reason={reason}").stdout)

    assert approval["spec"]["reason"] == reason


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--reason"),
        (["--reason= "], "--reason"),
        (["--reason=Why", "--expires-in=0s"], "--expires-in"),
        (["--reason=Why", "--expires-in=1y"], "--expires-in"),
    ],
)
def test_approving_needs_a_reason_and_an_end(site, held, flags, cause):
    assert cause in approve(site, held.plan(), *flags, status=2).stderr


def test_a_key_given_in_the_wrong_place_is_not_printed(site):
    key = site.approver_key.read_text()
    as_plan = approve(site, key, "--reason=Why", status=2)
    as_approval = site.glassbox("replay", "apply", site.approver_key, status=2)

    assert key[:20] not in as_plan.stderr + as_approval.stderr


def test_unsound_approvals_are_refused(site, held, tmp_path):
    for approval, reason in unsound(site, held.plan(), tmp_path):
        assert REFUSALS[reason] in site.apply(approval, status=1).stdout
    assert held.states() == ["STALE"] * 2


def test_an_edited_plan_or_one_from_elsewhere_is_refused(site, own_site, held):
    edited = json.dumps(json.loads(held.plan()) | {"planned_at": "2026-01-01T00:00:00Z"})
    assert "no such plan" in site.apply(site.approve(edited), status=1).stdout

    elsewhere = own_site.approve(held.plan())
    assert "another installation" in own_site.apply(elsewhere, status=1).stdout


def test_a_misspelt_or_misplaced_revocation_is_not_ignored(site, held):
    approval = held.approval()
    for mistaken in (changed(approval, "typo", revoke=True), approval | {"revoked": True}):
        assert "unknown field" in site.apply(mistaken, status=2).stderr
    assert held.states() == ["STALE"] * 2


def test_a_revocation_cannot_be_undone(site, held):
    approval = held.approval()
    assert site.apply(approval, "--revoke").stdout.startswith("Revoked")

    assert site.apply(approval, status=1).stdout.startswith("Revoked")
    assert held.states() == ["STALE"] * 2


def test_a_quorum_is_met_by_cosigning(own_site, tmp_path):
    site, first = own_site, tmp_path / "approval.yaml"
    second_key = new_key("second", site.approvers)
    edit_json(site.approvers, lambda policy: policy.update(minimum_trusted_signatures=2))
    scenario = Scenario(site).hold()
    plan = scenario.plan()
    first.write_text(approve(site, plan, "--reason=It was cents").stdout)

    twice = approve(site, plan, f"--cosign={first}")
    assert "THRESHOLD_NOT_MET" in site.apply(yaml.safe_load(twice.stdout), status=1).stdout
    other = approve(site, scenario.plan("cat"), f"--cosign={first}", key=second_key, status=2)
    assert "not an approval of this plan" in other.stderr

    both = approve(site, plan, f"--cosign={first}", key=second_key)
    assert "It was cents" in both.stderr
    site.recover(yaml.safe_load(both.stdout))
    successor = site.successor(*scenario.receipt_ids())
    assert successor["extensions"]["glassbox.replay"]["approvers"] == ["approver", "second"]
