"""Agents, a data team and an approver at work, and the ledger of what each was told."""

import itertools
import json
import random
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import psycopg2
import requests
from checker import history
from harness import spans
from harness.process import eventually
from harness.scenario import Scenario

SENDERS, SECONDS_PER_RUN, SECONDS_PER_DATASET = 6, 1.5, 5
# What becomes of each dataset in turn: how it is recovered, and by how many approvals at once.
FATES = (("replay", 2), ("adopt", 2), ("unchanged", 0), ("replay", 1), ("held", 0), ("adopt", 1))
# A read this long after a change is spared by it.
CLOCK_SKEW = 6
# Slow enough for faults to fall between a pod's decisions, and within them.
AGENT = "sleep 0.2; cat"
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
    # The spans of runs that were made again after a change, to be adopted.
    fresh: dict = field(default_factory=dict)
    # For each approval that the API server took, by name, the runs that it must cover.
    approvals: dict = field(default_factory=dict)
    # Every row of history that was ever seen.
    witnessed: set = field(default_factory=set)
    # When the first fault began, and when the last was healed.
    troubled: tuple = ()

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
        self._lock, self._done, self._held = threading.Lock(), threading.Event(), deque()
        self._next_scenario()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(SENDERS + 3)
        self._workers = [self._pool.submit(self._decide, number) for number in range(SENDERS)]
        others = (self._change, self._approve, self._witness)
        self._workers += map(self._pool.submit, others)
        return self

    def __exit__(self, *_):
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
            for left in reversed(range(draw.choice((1, 10, 10)))):
                if self.ledger.send(draw.choice(self._rig.inlets), run_id, span, last=not left):
                    break
                time.sleep(0.2)

    def _change(self):
        for fate, rivals in itertools.cycle(FATES):
            if self._done.wait(SECONDS_PER_DATASET):
                return
            scenario = self.ledger.scenarios[-1]
            self._next_scenario()
            if fate != "unchanged":
                scenario.ingest(amount="text").changed_at = time.monotonic()
                self.ledger.changed.add(scenario.agent)
            if rivals:
                self._held.append((scenario, getattr(self, f"_{fate}"), rivals))

    def _approve(self):
        while not self._done.wait(0.3):
            if self._held and not self._tolerating(self._recover, *(task := self._held.popleft())):
                self._held.append(task)

    def _replay(self, scenario, _runs):
        return scenario.plan(AGENT)

    def _adopt(self, scenario, runs):
        time.sleep(max(0, scenario.changed_at + CLOCK_SKEW - time.monotonic()))
        pairs, fresh = {run_id: f"{run_id}-again" for run_id in runs}, self.ledger.fresh
        for run_id in pairs.values() - fresh.keys():
            values = dict.fromkeys(("given", "read", "decided"), run_id)
            fresh[run_id] = spans.agent_span(
                scenario.agent, run_id, scenario.dataset, "amount", **values
            )
        batch = [fresh[run_id] for run_id in pairs.values()]
        spans.export(random.choice(self._rig.inlets), batch, timeout=5).raise_for_status()
        self.ledger.sealed |= dict.fromkeys(pairs.values(), time.monotonic())
        corrections = json.dumps([{"run": old, "adopt": new} for old, new in pairs.items()])
        plan = ["replay", "plan", scenario.quarantine, "--corrections=-"]
        return self._rig.glassbox(*plan, stdin=corrections).stdout

    def _recover(self, scenario, make_plan, rivals):
        """Rival approvals of one plan run at once, and only one may recover each decision."""
        ours = f"WHERE agent = '{scenario.agent}'"
        runs = scenario.spans.keys() & self.ledger.sealed.copy().keys()
        held = self._rig.query(f"SELECT run_id FROM runs JOIN findings ON run = seq {ours}")
        if not runs or runs - {run_id for (run_id,) in held}:
            return False
        ((scenario.quarantine,),) = self._rig.query(f"SELECT name FROM quarantines {ours} LIMIT 1")
        plan = make_plan(scenario, runs)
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
