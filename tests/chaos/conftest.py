"""One run of faults, which every test shares. Run them with `make chaos`."""

import time
from collections import Counter

import pytest
from checker import Evidence, lasting_violations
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
    seed = pytestconfig.getoption("seed")
    with Load(rig, seed) as load:
        # So that however short the run is, its faults fall on a replay.
        eventually(lambda: rig.replays.items("pods"), "a replay pod")
        began = time.time()
        faults = inflict(rig, pytestconfig.getoption("faults"), seed)
        load.ledger.troubled = began, time.time()
        print(f"\n{faults.total()} faults in {time.time() - began:.0f} s; see {rig.directory}")
        print(*(f"{count:5} {name}" for name, count in sorted(faults.items())), sep="\n")
        print(f"Approvals applied meanwhile: {len(load.ledger.approvals)}")
    rig.await_health()
    eventually(rig.has_ended_every_approval, "the approvals", seconds=600)
    rig.settle(seconds=300)
    print(f"At rest {time.time() - load.ledger.troubled[1]:.0f} s after the last fault")
    return load.ledger


@pytest.fixture(scope="session")
def verdict(rig, ledger):
    violations, found = lasting_violations(rig, ledger), Evidence(rig)
    outcomes = sum(found.outcomes.values(), Counter())
    print(f"Answers: {dict(ledger.answers)}; left to GlassBox after a 503: {len(ledger.staged)}")
    print(f"Receipts: {len(found.receipts)}; changes: {len(ledger.changed)}")
    print(f"Approvals: {len(ledger.approvals)}; replays: {dict(outcomes)}")
    began, healed = ledger.troubled
    amid = [it for it in found.replays.values() if began < it.ended < healed]
    print(f"Recovered in a pod: {len(found.replays)}, of which {len(amid)} amid the faults")
    print(f"Leaders: {rig.query('SELECT epoch FROM leadership')[0][0]}")
    return violations
