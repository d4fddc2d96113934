"""Real agents, exporters and a Collector, against `glassbox dev`: `make test-agents`."""

import pytest
from harness.process import AGENTS, REPOSITORY, run
from workplace import Workplace, page_example


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    """A directory into which pip has installed the Python runtime."""
    target = tmp_path_factory.mktemp("runtime")
    flags = ["--no-index", "--no-deps", "--no-build-isolation", f"--target={target}"]
    run(AGENTS / "pip", "install", *flags, REPOSITORY / "sdk" / "python")
    return target


@pytest.fixture
def unconfigured(tmp_path, runtime):
    with Workplace(tmp_path, runtime, config="") as workplace:
        yield workplace


@pytest.fixture
def workplace(tmp_path, runtime):
    with Workplace(tmp_path, runtime, config=page_example("glassbox.yaml")) as workplace:
        yield workplace
