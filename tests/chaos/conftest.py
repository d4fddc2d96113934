"""One run of faults, which every test shares. Run them with `make chaos`."""

import time
from collections import Counter

import pytest
from checker import Evidence, check
from faults import inflict
from harness.process import eventually
from load import Load
from rig import Rig


def pytest_addoption(parser):
    parser.addoption("--faults", type=int, default=40, help="at least how many faults to play")
    parser.addoption("--seed", type=int, default=1, help="chooses their order and their times")


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("chaos")) as rig:
        yield rig


@pytest.fixture(scope="session")
def ledger(rig, pytestconfig):
    """What clients were told during the faults."""
    seed, began = pytestconfig.getoption("seed"), time.monotonic()
    with Load(rig, seed) as load:
        faults = inflict(rig, pytestconfig.getoption("faults"), seed)
        print(f"\n{faults.total()} faults in {time.monotonic() - began:.0f} s; see {rig.directory}")
        print(*(f"{count:5} {name}" for name, count in sorted(faults.items())), sep="\n")
        print(f"Approvals applied meanwhile: {len(load.ledger.approvals)}")
    rig.await_health()
    eventually(lambda: rig.has_read_the_change_log() and rig.is_idle(), "the backlog", seconds=300)
    return load.ledger


@pytest.fixture(scope="session")
def verdict(rig, ledger):
    """The violations that last. Resources trail the database, so they are given a little time."""
    deadline = time.monotonic() + 90
    while (violations := check(ledger, found := Evidence(rig))) and time.monotonic() < deadline:
        time.sleep(1)
    outcomes = sum(found.outcomes.values(), Counter())
    print(f"Answers: {dict(ledger.answers)}; left to GlassBox after a 503: {len(ledger.staged)}")
    print(f"Receipts: {len(found.receipts)}; changes: {len(ledger.changed)}")
    print(f"Approvals: {len(ledger.approvals)}; replays: {dict(outcomes)}")
    print(f"Leaders: {rig.query('SELECT epoch FROM leadership')[0][0]}")
    return violations
