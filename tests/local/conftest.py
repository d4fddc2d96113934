"""Real binaries on this machine. These tests need Docker and PostgreSQL: `make test-python`."""

import pytest
from harness.dev import Dev
from harness.scenario import Scenario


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
