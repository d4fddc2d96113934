"""Agents with no GlassBox code in them, and the stock ways to send their spans."""

import json
import socket
import subprocess
from contextlib import contextmanager

import pytest
import yaml
from harness.process import CACHE, eventually
from workplace import PROGRAMS, actions, columns, page_example, unproven

PLAIN_AGENT = ["opentelemetry-instrument", "python", PROGRAMS / "plain_agent.py"]


def assert_tells_the_support_story(receipt):
    assert actions(receipt) == [
        ("read_order", "READ_ONLY", "SUCCEEDED"),
        ("issue_refund", "IRREVERSIBLE", "SUCCEEDED"),
    ]
    assert columns(receipt) == {"orders.id", "orders.status", "orders.total"}
    assert [model["id"] for model in receipt["models"]] == ["scripted"]
    assert "RUN_NOT_PROVEN_WHOLE" in unproven(receipt)


@pytest.mark.parametrize(
    ("protocol", "compression", "spans_per_request"),
    [("http/protobuf", "none", 512), ("http/protobuf", "gzip", 1), ("grpc", "gzip", 2)],
)
def test_the_python_exporters(workplace, protocol, compression, spans_per_request):
    workplace.run(
        *PLAIN_AGENT,
        OTEL_EXPORTER_OTLP_ENDPOINT=(
            workplace.site.grpc_url if protocol == "grpc" else workplace.site.receiver.url
        ),
        OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
        OTEL_EXPORTER_OTLP_COMPRESSION=compression,
        OTEL_BSP_MAX_EXPORT_BATCH_SIZE=spans_per_request,
    )
    assert_tells_the_support_story(workplace.receipt())


def test_the_node_exporter(workplace):
    (workplace.directory / "node_modules").symlink_to(CACHE / "node" / "node_modules")
    workplace.run("node", workplace.write("agent.mjs", (PROGRAMS / "agent.js").read_text()))
    assert_tells_the_support_story(workplace.receipt())


@contextmanager
def collector(workplace):
    """The Collector as the manual sets it up, but with batches so small that they split runs."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    config = yaml.safe_load(page_example("collector.yaml"))
    config["receivers"]["otlp"]["protocols"]["http"]["endpoint"] = address
    config["processors"]["batch"] = {"send_batch_size": 3, "send_batch_max_size": 3}
    config["exporters"]["otlp_http/glassbox"]["endpoint"] = workplace.site.receiver.url
    config["service"]["telemetry"] = {"metrics": {"level": "none"}}
    file, log = workplace.write("collector.yaml", json.dumps(config)), workplace.write("log", "")
    command = [CACHE / "collector" / "otelcol", f"--config=file:{file}"]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            eventually(lambda: process.poll() or "is ready" in log.read_text(), "the Collector")
            assert process.poll() is None, log.read_text()
            yield f"http://{address}", log
        finally:
            process.kill()


def test_a_collector_delivers_what_was_sent_while_glassbox_was_down(workplace):
    with collector(workplace) as (url, log):
        workplace.site.server.stop()
        workplace.run(*PLAIN_AGENT, OTEL_EXPORTER_OTLP_ENDPOINT=url)
        recorded = ["python", PROGRAMS / "with_runtime.py", 10, 2]
        workplace.run(*recorded, OTEL_EXPORTER_OTLP_ENDPOINT=url, AGENT="recorded")
        eventually(lambda: "Will retry" in log.read_text(), "the Collector to find GlassBox down")
        workplace.site.server.start()

        def arrived():
            whole = [it for it in workplace.receipts("recorded") if not unproven(it)]
            return len(whole) == 10 and any(
                len(it["actions"]) == 2 and len(it["evidence"]) == 4 and it["models"]
                for it in workplace.receipts()
            )

        eventually(arrived, "every span")
        assert "Dropping data" not in log.read_text()
    assert_tells_the_support_story(workplace.receipt())
    assert [len(receipt["evidence"]) for receipt in workplace.receipts("recorded")] == [4] * 10
