"""Agents, a data team and an approver at work, and the ledger of what each was told."""

import itertools
import queue
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import psycopg2
import requests
from checker import history
from harness import spans
from harness.process import eventually
from harness.scenario import Scenario

SENDERS, SECONDS_PER_RUN, SECONDS_PER_DATASET = 6, 1.5, 5
# What a client meets during a fault. A command that fails raises the last.
SETBACKS = (requests.RequestException, psycopg2.Error, AssertionError)


@dataclass
class Ledger:
    scenarios: list = field(default_factory=list)
    answers: Counter = field(default_factory=Counter)
    # When each run was answered 200.
    sealed: dict = field(default_factory=dict)
    # Runs that were answered 503 for the catalog's sake, and never sent again.
    staged: set = field(default_factory=set)
    # The agents whose column the catalog has retyped, after all their reads.
    changed: set = field(default_factory=set)
    # For each approval that the API server took, by name, the runs that it must cover.
    approvals: dict = field(default_factory=dict)
    # Every row of history that was ever seen.
    witnessed: set = field(default_factory=set)

    def send(self, inlet, run_id, span, last=False):
        """Returns whether the run was answered 200."""
        try:
            answer = spans.export(inlet, [span], timeout=5)
        except requests.RequestException:
            self.answers["none"] += 1
            return False
        self.answers[answer.status_code if not answer.ok or answer.json() == {} else "refused"] += 1
        if answer.ok:
            self.sealed[run_id] = time.monotonic()
        elif last and answer.json()["message"].startswith("DataHub"):
            self.staged.add(run_id)
        return answer.ok


class Load:
    """One agent at a time decides. Then most datasets are changed, and some of those recovered."""

    def __init__(self, rig, seed):
        self.ledger, self._rig, self._seed = Ledger(), rig, seed
        self._lock, self._done, self._held = threading.Lock(), threading.Event(), queue.Queue()
        self._next_scenario()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(SENDERS + 3)
        self._workers = [self._pool.submit(self._decide, number) for number in range(SENDERS)]
        self._workers += map(self._pool.submit, (self._change, self._approve, self._witness))
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                eventually(lambda: self.ledger.approvals, "an approval")
        finally:
            self._done.set()
            self._pool.shutdown()
        for worker in self._workers:
            worker.result()

    def _next_scenario(self):
        scenario = Scenario(self._rig).ingest()
        with self._lock:
            self.ledger.scenarios.append(scenario)

    def _decide(self, number):
        draw = random.Random(f"{self._seed}/{number}")
        while not self._done.wait(draw.uniform(0, 2 * SECONDS_PER_RUN)):
            with self._lock:
                scenario = self.ledger.scenarios[-1]
                span, run_id = scenario.new_run(), next(reversed(scenario.spans))
            # Some exporters give up at once, and the rest try other replicas.
            for left in reversed(range(draw.choice((1, 8)))):
                if self.ledger.send(draw.choice(self._rig.inlets), run_id, span, last=not left):
                    break
                time.sleep(0.2)

    def _change(self):
        for fate in itertools.cycle(("recovered twice", "held", "recovered", "unchanged")):
            if self._done.wait(SECONDS_PER_DATASET):
                return
            scenario = self.ledger.scenarios[-1]
            self._next_scenario()
            if fate != "unchanged":
                scenario.ingest(amount="text")
                self.ledger.changed.add(scenario.agent)
            if fate.startswith("recovered"):
                self._held.put((scenario, 2 if fate.endswith("twice") else 1))

    def _approve(self):
        while not self._done.wait(0.5):
            if not self._held.empty():
                scenario, rivals = self._held.get()
                if not self._tolerating(self._recover, scenario, rivals):
                    self._held.put((scenario, rivals))

    def _recover(self, scenario, rivals):
        """Rival approvals of one plan run at once, and only one may recover each decision."""
        ours = f"WHERE agent = '{scenario.agent}'"
        runs = scenario.spans.keys() & self.ledger.sealed.copy().keys()
        held = self._rig.query(f"SELECT run_id FROM runs JOIN findings ON run = seq {ours}")
        if not runs or runs - {run_id for (run_id,) in held}:
            return False
        ((scenario.quarantine,),) = self._rig.query(f"SELECT name FROM quarantines {ours} LIMIT 1")
        plan = scenario.plan("cat")
        for hours in range(1, rivals + 1):
            approval = self._rig.approve(plan, f"--expires-in={hours}h")
            apply = [self._rig.kubectl.apply, approval]
            eventually(lambda apply=apply: self._tolerating(*apply), "the API server", seconds=300)
            self.ledger.approvals[approval["metadata"]["name"]] = runs
        return True

    def _witness(self):
        while not self._done.wait(3):
            self.ledger.witnessed.update(self._tolerating(history, self._rig) or ())

    def _tolerating(self, action, *arguments):
        try:
            return action(*arguments)
        except SETBACKS as error:
            with (self._rig.directory / "clients.log").open("a") as log:
                print(error, file=log)
            return None
