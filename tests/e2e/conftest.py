"""One installation of the chart, shared by every test. Run them with `make e2e`.

A new test takes `scenario`, which has an agent and a dataset of its own, and must leave the
operator running. `Story` uses the shop's one dataset, so only one test can tell it on a site.
"""

import pytest
from harness.kubernetes import PodLogs
from harness.process import REPOSITORY, run
from harness.release import Production
from harness.scenario import Scenario


def pytest_collection_modifyitems(items):
    def turn(item):
        # First come those with a site of their own, whose changes the shared one would hear.
        # Last come the tests that look over what the others left, then those that take it apart.
        file = item.path.stem
        is_shared = file not in ("test_runbook", "test_guarded")
        return is_shared, file == "test_lifecycle", "aftermath" in item.fixturenames

    items.sort(key=turn)


@pytest.fixture(scope="session")
def pod_logs():
    with PodLogs() as logs:
        yield logs


@pytest.fixture(scope="session")
def cluster(pod_logs):
    yield
    crds = REPOSITORY / "crds" / "crds.yaml"
    run("kubectl", "delete", f"--filename={crds}", "--ignore-not-found")


@pytest.fixture(scope="session")
def site(cluster, tmp_path_factory):
    with Production(tmp_path_factory.mktemp("production")) as site:
        yield site


@pytest.fixture
def scenario(site):
    return Scenario(site)


@pytest.fixture(scope="session")
def aftermath(site):
    """A recall and a recovery of its own, so that those tests mean something when run alone."""
    scenario = Scenario(site).hold()
    scenario.applied = scenario.approval()
    site.recover(scenario.applied)
    site.settle()
    return scenario
