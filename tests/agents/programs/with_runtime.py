"""with_runtime.py RUNS READS: runs that each read a field READS times, and call a child run."""

import sys

import shop

import glassbox
from glassbox import Agent, Effect, Evidence, Tool

recorder = shop.recorder()
runs, reads = map(int, sys.argv[1:])


@glassbox.tool(Tool("scan", Effect.READ_ONLY, schema={}, **shop.PINS))
def scan(note):
    for row in range(reads):
        glassbox.observe(Evidence.field(shop.ORDERS, "total", complete=True), [note, row])


@recorder.agent(Agent(f"{shop.AGENT.id}_child", "support", **shop.PINS))
def child(note):
    scan(note)


@recorder.agent(shop.AGENT)
def decide(note):
    scan(note)
    child(note)
    return note


for _ in range(runs):
    decide(shop.RAW)
