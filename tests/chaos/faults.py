"""What can go wrong, and a seeded timetable of it.

Each part of the rig has a lane, in which one fault follows another. The lanes run side by side.
"""

import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import replicated
from harness.process import REPOSITORY, run
from unruly import MOODS

SECONDS_PER_FAULT = 0.55
API_SERVER_PORT, KAFKA_PORT = 6443, 9092


class Lane(NamedTuple):
    part: str
    # Its part of all the faults.
    share: float
    # The most that one lasts, in seconds.
    longest: float
    # By name, functions that give a context in which the fault lasts.
    faults: dict[str, Callable]


@contextmanager
def outage(daemon, how):
    cluster = REPOSITORY / "tests" / "estate" / "cluster"
    run(cluster, how, daemon)
    try:
        yield
    finally:
        run(cluster, "resume", daemon)


def lanes(rig):
    def host(it, **servers):
        faults = {"kill -9": it.killed, "SIGTERM": it.terminated, "pause": it.paused}
        cuts = {f"cut from {name}": partial(it.partitioned, port) for name, port in servers.items()}
        return faults | {"partition": it.partitioned} | cuts

    def daemon(name):
        return {"pause": partial(outage, name, "pause"), "kill -9": partial(outage, name, "crash")}

    database, postgres = {"PostgreSQL": replicated.PORT}, rig.postgres
    others = database | {"Kafka": KAFKA_PORT, "the API server": API_SERVER_PORT}
    mishaps = {"restart": postgres.restarted, "crash": postgres.crashed}
    mishaps |= {"promotion": postgres.promoted, "full disk": postgres.full}
    return [
        *(Lane("receiver", 0.16, 1, host(it, **database)) for it in rig.receivers),
        *(Lane("operator", 0.03, 9, host(it, **others)) for it in rig.operators),
        Lane("catalog", 0.424, 0.5, {it: partial(rig.unruly.behaving, it) for it in MOODS}),
        Lane("PostgreSQL", 0.024, 4, mishaps),
        Lane("Kafka", 0.006, 12, daemon("kafka")),
        Lane("API server", 0.006, 12, daemon("apiserver")),
    ]


def timetable(lane, total, draw):
    """(start, name, seconds) for each fault of a lane. Every kind comes before any comes twice."""
    count, names = max(round(total * lane.share), len(lane.faults)), []
    while len(names) < count:
        names += draw.sample(list(lane.faults), len(lane.faults))
    slot = total * SECONDS_PER_FAULT / count
    longest = min(lane.longest, slot * 0.7)
    return [
        ((number + draw.uniform(0, 0.3)) * slot, name, draw.uniform(0.1, 1) * longest)
        for number, name in enumerate(names[:count])
    ]


def inflict(rig, total, seed):
    """Plays at least `total` faults, leaves all healed, and counts them by part and name."""
    draw, began = random.Random(seed), time.monotonic()

    def play(lane, faults):
        for start, name, seconds in faults:
            time.sleep(max(0, began + start - time.monotonic()))
            with lane.faults[name]():
                print(f"{time.monotonic() - began:7.1f} {lane.part}: {name}", file=log, flush=True)
                time.sleep(seconds)
        return Counter(f"{lane.part}: {name}" for _, name, _ in faults)

    plans = [(lane, timetable(lane, total, draw)) for lane in lanes(rig)]
    with (rig.directory / "faults.log").open("w") as log, ThreadPoolExecutor(len(plans)) as pool:
        playing = [pool.submit(play, *plan) for plan in plans]
        return sum((lane.result() for lane in playing), Counter())
