"""A world for agents that are first run live, in the test's process, and then replayed."""

import json
import os
import subprocess
import sys
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import glassbox

KEY = "a key of the tests"
ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)"
AGENT = glassbox.Agent("agent", "workflow")
AMOUNT = glassbox.Evidence.field(ORDERS, "[version=2.0].[type=int].amount(eur)")
TOUCHED = 42


def world(value=None):
    """Stands for whatever a replay must not reach: a database, a model, an exporter or a store."""
    if "REPLAYING" in os.environ:
        os._exit(TOUCHED)
    return value


class Exporter(InMemorySpanExporter):
    def export(self, spans):
        return super().export(world(spans))


class Store(dict):
    def put(self, digest, value):
        self[digest] = world(value)


exporter, provider, store = Exporter(), TracerProvider(), Store()
provider.add_span_processor(SimpleSpanProcessor(exporter))
# The image has no key of its own.
key = None if "REPLAYING" in os.environ else KEY
recorder = glassbox.Recorder(provider, key=key, store=store, sinks=[world])


def last_request():
    """The request that would replay the run that has just ended, with nothing corrected."""
    spans = sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)
    exporter.clear()
    calls, reads = [], []
    for span in spans:
        for kind, name, prefix in [
            ("tool", "gen_ai.tool.name", "glassbox.action"),
            ("model", "gen_ai.request.model", "glassbox.model"),
        ]:
            if arguments := span.attributes.get(f"{prefix}.input_digest"):
                calls.append({"kind": kind, "name": span.attributes[name], "arguments": arguments})
                if result := span.attributes.get(f"{prefix}.output_digest"):
                    calls[-1]["result"] = store[result]
        for event in span.events:
            value = store[event.attributes["glassbox.evidence.representation_digest"]]
            reads.append({"id": "0", "asset": ORDERS, "field": "amount(eur)", "value": value})
    (run, *_) = (it.attributes for it in spans if "glassbox.input.digest" in it.attributes)
    request = {
        "protocol": "glassbox.replay.v1",
        "agent": AGENT.id,
        "input": store[run["glassbox.input.digest"]],
        "evidence": reads,
        "calls": calls,
        "digest_key": KEY,
    }
    return json.loads(json.dumps(request))


def replay(function, request, *flags):
    entry = function if isinstance(function, str) else f"{function.__module__}:{function.__name__}"
    return subprocess.run(
        [sys.executable, *flags, "-m", "glassbox.replay", entry],
        input=request if isinstance(request, str) else json.dumps(request, sort_keys=True),
        cwd=Path(__file__).parent,
        env=os.environ | {"REPLAYING": "1", "PYTHONPATH": str(Path(glassbox.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def output(function, request):
    ended = replay(function, request)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def refusal(function, request):
    """The exit status and the reason of a replay that gives no output."""
    ended = replay(function, request)
    assert ended.stdout == ""
    return ended.returncode, ended.stderr.splitlines()[-1].removeprefix("glassbox.replay: ")


def correct(entry, **value):
    entry.update(value, corrected=True)
