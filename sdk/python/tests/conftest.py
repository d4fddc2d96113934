"""The runtime on the stock SDK, with its spans kept in memory. Run with `make test-agents`."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from glassbox import Agent, Evidence, Recorder


@pytest.fixture
def exporter():
    """Every test puts the word `secret` in its raw values, and no span may hold it."""
    exporter = InMemorySpanExporter()
    yield exporter
    assert not any("secret" in span.to_json() for span in exporter.get_finished_spans())


@pytest.fixture
def provider(exporter):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


@pytest.fixture
def recorder(provider):
    return Recorder(provider)


@pytest.fixture
def spans(exporter):
    """Gives the spans so far, in the order in which they ended."""
    return exporter.get_finished_spans


@pytest.fixture
def agent():
    return Agent("pricing_agent", "checkout")


@pytest.fixture
def amount():
    return Evidence.field(
        "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)", "amount"
    )
