"""With no value store, the operator keeps a few small values in one Secret."""

import json

import pytest
from harness.marker import MARKER

SECRET = "secret/glassbox-values"


@pytest.fixture(scope="module", autouse=True)
def without_a_value_store(site):
    site.deploy("upgrade", value_store=False)
    yield
    site.deploy("upgrade")


def plan(scenario, *, status, **given):
    entries = [entry | given for entry in scenario.corrections()]
    image = scenario.site.image("shell")
    return scenario.site.plan(scenario.quarantine, entries, image, ["/bin/cat"], status=status)


def test_a_decision_is_recovered_from_the_values_given_with_its_plan(site, scenario):
    (run,) = scenario.hold().spans
    given = f"{MARKER} given {run}"
    assert "does not hold the value" in plan(scenario, status=1).stderr

    approval = site.approve(plan(scenario, status=0, input=given).stdout)
    site.recover(approval)
    assert scenario.states() == ["SUPERSEDED"]

    # The Secret has the only copy of the output, which an upgrade must leave there.
    site.deploy("upgrade", value_store=False)
    line = json.loads(site.glassbox("replay", "outputs", "-", stdin=json.dumps(approval)).stdout)
    assert line["output"]["input"] == given
    assert len(site.kubectl.get(SECRET)["data"]) == 3


def test_a_full_secret_says_so_and_loses_nothing(site, scenario):
    (run,) = scenario.hold().spans
    before = site.kubectl.get(SECRET).get("data", {})
    too_large = {"amount": MARKER * 80_000}

    refused = plan(scenario, status=None, input=f"{MARKER} given {run}", values=too_large)
    assert (refused.returncode > 0, "it is full" in refused.stderr) == (True, True)
    assert MARKER not in refused.stderr
    assert site.kubectl.get(SECRET).get("data", {}).items() >= before.items()


def test_the_operator_can_reach_no_other_secret(site):
    operator = f"--as=system:serviceaccount:{site.kubectl.name}:glassbox-operator"

    site.kubectl("get", SECRET, operator)
    for others in ("secret/glassbox", "secrets"):
        assert "forbidden" in site.kubectl("get", others, operator, status=1).stderr
