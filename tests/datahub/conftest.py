"""The embedded catalog, run as a real process on a loopback port."""

import pytest
from harness.clients import catalog_server


@pytest.fixture
def catalog(tmp_path):
    with catalog_server(tmp_path) as server:
        yield server
