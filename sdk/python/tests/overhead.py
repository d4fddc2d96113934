"""Prints the CPU time that a recorded tool call costs the calling thread, beside plain spans.

All go through the stock batch processor. Each figure is the best of many short, interleaved rounds.
"""

from time import thread_time
from timeit import timeit

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from glassbox import Agent, Effect, Recorder, Tool, tool

ROUNDS, CALLS = 300, 100

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
tracer = provider.get_tracer("plain")


def read_total(order):
    return {"order": order, "total": 1999}


def in_span(attributes):
    return tracer.start_as_current_span("execute_tool read_total", attributes=attributes)(
        read_total
    )


pinned = Tool("read_total", Effect.READ_ONLY, version="1.0", source=b"", schema={})
required = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read_total"}
subjects = {
    "a span with no attributes": in_span(None),
    "a GenAI tool span": in_span(required),
    "a recorded call of a pinned tool": tool(pinned)(read_total),
}

best = dict.fromkeys(subjects, float("inf"))
with Recorder(provider).run(Agent("bench", "bench"), None):
    for _ in range(ROUNDS):
        for name, subject in subjects.items():
            seconds = timeit(lambda f=subject: f(1001), timer=thread_time, number=CALLS)
            best[name] = min(best[name], seconds / CALLS)
            provider.force_flush()
            exporter.clear()
for name, seconds in best.items():
    print(f"{seconds * 1e6:6.1f} µs  {name}")
