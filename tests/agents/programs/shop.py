"""What the test agents share: their tools, their declarations and their exporter."""

import os

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import glassbox
from glassbox import Agent, Effect, Evidence, Model, Safeguards, Tool
from glassbox.adapters import Declarations

RAW = os.environ["MARKER"]
ORDERS = "urn:li:dataset:(urn:li:dataPlatform:sqlite,shop.orders,PROD)"
PINS = {"version": "1.0", "source": b"code"}

AGENT = Agent(os.environ["AGENT"], "support", **PINS)

# What the scripted model asks for. Only the refund of order 1 has an approval.
CALLS = [
    ("read_total", {"order": 1, "note": RAW}),
    ("refund", {"order": 2}),
    ("refund", {"order": 1}),
    ("audit", {"note": RAW}),
]

refunded = []


def recorder(shared=True):
    """A provider that is `shared` takes a framework's own spans as well."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    if shared:
        trace.set_tracer_provider(provider)
    return glassbox.Recorder(provider)


def declarations():
    tools = [
        Tool("read_total", Effect.READ_ONLY, schema={}, **PINS),
        Tool("refund", Effect.IRREVERSIBLE, schema={}, **PINS),
    ]
    return Declarations(tools, models=[Model("scripted", version="7")], safeguards=safeguards)


def safeguards(tool, arguments):
    order = arguments.get("order")
    return Safeguards(f"{RAW}-{order}", "approval-1" if order == 1 else None)


def read_total(order: int, note: str) -> dict:
    """Reads an order's total."""
    glassbox.observe(Evidence.field(ORDERS, "total", complete=True), RAW)
    return {"total": RAW}


def refund(order: int) -> dict:
    """Refunds an order."""
    refunded.append(order)
    return {"refunded": order}


def audit(note: str) -> dict:
    """Is not declared, and fails."""
    raise LookupError(note)
