"""Campaigns and Quarantines as projections of the database, and the rights of their operator."""

import re
import time
from collections import Counter

import pytest
from harness.approvals import changed
from harness.release import AS_APPROVER, name_of


def status_writes(site):
    """The API server's own count by resource, which includes writes that changed nothing."""
    metrics, counts = site.kubectl("get", "--raw=/metrics").stdout, Counter()
    for labels, value in re.findall(r"^apiserver_request_total\{(.*)\} (\d+)$", metrics, re.M):
        if 'group="glassbox.dev"' in labels and 'subresource="status"' in labels:
            counts[re.search(r',resource="(\w+)"', labels)[1]] += int(value)
    return counts


def test_deleted_objects_come_back_and_release_nothing(site, scenario):
    deleted = site.hold_of(scenario.hold().quarantine)
    site.kubectl("delete", *map(name_of, deleted), "--wait=false")

    for old, new in zip(deleted, site.hold_of(scenario.quarantine), strict=True):
        assert new["metadata"]["uid"] != old["metadata"]["uid"]
        assert (new["spec"], new["status"]["decisions"]) == (
            old["spec"],
            old["status"]["decisions"],
        )
    (decision,) = scenario.decisions()
    assert decision["quarantined"]
    assert site.catalog.is_tagged(decision["receipt_id"])


def test_a_second_pass_writes_nothing(site, scenario):
    approval = scenario.hold().approval()
    hold = site.hold_of(scenario.quarantine)
    site.recover(approval)
    site.await_ready(*map(name_of, hold))
    site.settle()
    site.stop_operator()
    statuses, catalog = status_writes(site), site.catalog.writes()

    # A new operator passes over every object. The one that is new shows that it has.
    canary = changed(approval, f"{scenario.agent}-unsigned", reason="Another", signatures=[])
    site.apply(canary)
    site.start_operator()
    site.kubectl.await_phase(name_of(canary), "Refused")
    site.kubectl("annotate", "glassbox", "--all", "example.com/touched=yes")
    time.sleep(2)

    assert status_writes(site) - statuses == {"replayapprovals": 1}
    assert site.catalog.writes() == catalog


@pytest.mark.parametrize(
    ("who", "action"),
    [
        ("operator", "get secrets"),
        ("operator", "create pods"),
        ("operator", "create replayapprovals"),
        ("operator", "patch replayapprovals"),
        ("operator", "patch quarantines"),
        ("operator", "delete replayapprovals"),
        ("approver", "get secrets"),
        ("approver", "patch replayapprovals --subresource=status"),
    ],
)
def test_rights_that_the_chart_does_not_give(site, who, action):
    operator = f"--as=system:serviceaccount:{site.kubectl.name}:glassbox-operator"
    user = operator if who == "operator" else AS_APPROVER

    site.kubectl("auth", "can-i", "list", "quarantines", user)
    assert site.kubectl("auth", "can-i", *action.split(), user, status=1).stdout.startswith("no")
