"""Real binaries on this machine. These tests need Docker, PostgreSQL and S3: `make test-python`."""

import pytest
from harness.dev import Dev
from harness.outpost import Outpost
from harness.recall import Recall
from harness.scenario import Scenario
from harness.split import Split


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One `glassbox dev`, for the tests that neither stop it nor change its keys."""
    with Dev(tmp_path_factory.mktemp("shared")) as site:
        yield site


@pytest.fixture
def own_site(tmp_path):
    with Dev(tmp_path) as site:
        yield site


@pytest.fixture
def scenario(site):
    return Scenario(site)


@pytest.fixture(scope="session", params=[Dev, Split], ids=["sqlite", "postgres"])
def recall(request, tmp_path_factory):
    """For the tests that change nothing. Only the site on PostgreSQL asks for a token."""
    with request.param(tmp_path_factory.mktemp("recall")) as site:
        yield Recall(site)


@pytest.fixture
def outpost(tmp_path):
    with Outpost(tmp_path) as outpost:
        yield outpost
