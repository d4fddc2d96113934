"""The embedded catalog, run as a real process on a loopback port."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
import requests

# DataHub's SDK reads this on import, and would otherwise report its use.
os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"

BINARIES = Path(os.environ.get("GLASSBOX_BIN", Path(__file__).parents[2] / "target" / "debug"))
START_TIMEOUT_SECONDS = 30


class Catalog:
    """`glassbox catalog`, which keeps its address and its data across restarts."""

    def __init__(self, data_dir: Path) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self._arguments = ["catalog", "--port", str(port), "--data-dir", str(data_dir)]

    def start(self) -> None:
        self._process = subprocess.Popen([str(BINARIES / "glassbox"), *self._arguments])
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                requests.get(f"{self.url}/readyz", timeout=5).raise_for_status()
                return
            except requests.RequestException:
                time.sleep(0.02)
        self.kill()
        pytest.fail("the catalog did not start")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


@pytest.fixture
def catalog(tmp_path: Path) -> Iterator[Catalog]:
    catalog = Catalog(tmp_path / "catalog")
    catalog.start()
    yield catalog
    catalog.kill()
