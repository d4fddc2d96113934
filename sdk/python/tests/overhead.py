"""Prints what a recorded tool call costs, as a multiple of a plain OpenTelemetry span.

Everything goes through the stock batch processor, and is timed in the process's CPU time. Each
round times every subject in turn, so that a busy machine slows them alike. A figure is the median
of the rounds.
"""

import json
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from statistics import median, quantiles
from time import process_time
from timeit import timeit

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from glassbox import Agent, Effect, Recorder, Tool, tool

ROUNDS = 60
PLAIN = "a span with no attributes"

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
tracer = provider.get_tracer("plain")
run = Recorder(provider).run(Agent("bench", "bench"), None)
pinned = Tool("read_total", Effect.READ_ONLY, version="1.0", source=b"", schema={})


@dataclass
class Order:
    id: int
    amount: Decimal


def read_total(_order):
    return {"order": 1001, "total": 1999}


def in_span(attributes):
    span = tracer.start_as_current_span("execute_tool read_total", attributes=attributes)
    return partial(span(read_total), 1001)


def recorded(argument):
    return partial(tool(pinned)(read_total), argument)


def performed():
    with run.call(pinned, 1001) as call:
        return call.perform(partial(read_total, 1001))


def text(size):
    line = 'The customer wrote: "It came late."\n'
    return line * (size // len(line))


def rows(size):
    row = {"id": 1001, "sku": "A-1001", "price": 19.99, "paid": True, "note": "left at the door"}
    return [row] * (size // len(json.dumps(row, separators=(",", ":"))))


required = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read_total"}
# Each with its calls in a round.
subjects = {
    PLAIN: (in_span(None), 100),
    "a recorded call": (recorded(1001), 100),
    "a recorded call, by run.call and perform": (performed, 100),
    "a GenAI tool span": (in_span(required), 100),
    "a recorded call, given a dataclass": (recorded(Order(1001, Decimal("19.99"))), 50),
    "a recorded call, given 10 kB of text": (recorded(text(10_000)), 30),
    "a recorded call, given 100 kB of text": (recorded(text(100_000)), 10),
    "a recorded call, given 10 kB of rows": (recorded(rows(10_000)), 5),
    "a recorded call, given 100 kB of rows": (recorded(rows(100_000)), 1),
}

seconds = {name: [] for name in subjects}
with run:
    for _ in range(ROUNDS):
        for name, (subject, calls) in subjects.items():
            # Untimed, so that none pays for the caches that the last one emptied.
            subject()
            seconds[name].append(timeit(subject, timer=process_time, number=calls) / calls)
            provider.force_flush()
            exporter.clear()

print(f"{'µs':>7} {'spans':>7} {'quartiles':>15}")
for name, times in seconds.items():
    ratios = [ours / plain for ours, plain in zip(times, seconds[PLAIN], strict=True)]
    low, middle, high = quantiles(ratios)
    print(f"{median(times) * 1e6:7.1f} {middle:7.2f} {low:7.2f} {high:7.2f}  {name}")
