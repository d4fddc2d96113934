"""The agent of examples/refunds, from live run to recovery, on any site.

The site must have been given `CONFIG`, and needs `tests/estate/install agents`.
"""

import json
import sqlite3
from contextlib import closing

from harness.clients import schema
from harness.marker import MARKER
from harness.process import AGENTS, REPOSITORY, eventually, glassbox, run

EXAMPLE = REPOSITORY / "examples" / "refunds"
CONFIG = EXAMPLE / "glassbox.yaml"
COMMAND = ["python3", "-m", "glassbox.replay", "refund_agent:decide"]

AGENT = "refund_agent"
ORDERS = "urn:li:dataset:(urn:li:dataPlatform:sqlite,refunds.orders,PROD)"
COLUMNS = {"id": "text", "amount": "integer", "complaint": "text"}
# For each order, its amount as it was and as it should have been. The last is no longer large,
# which changes what the model would be asked.
AMOUNTS = {"a": (120, "12.00"), "b": (9000, "900.50"), "c": (900, "90.00")}
OLD_REFUNDS, NEW_REFUNDS = ["60.00", "900.00", "90.00"], ["6.00", "90.05"]


def go_from_live_run_to_recovery(site, directory):
    """Gives the receipts of the successors."""
    site.catalog.emit(ORDERS, schema(COLUMNS))
    _decide(site, directory)
    listed = sorted(site.api.receipts(agent=AGENT), key=lambda item: item["run_id"])
    originals = [item["receipt_id"] for item in listed]
    receipts = [site.api.receipt(it).json() for it in originals]
    assert [it["extensions"]["glassbox.unproven"] for it in receipts] == [[]] * 3, "is CONFIG set?"
    assert [site.output(it)["refund"] for it in receipts] == OLD_REFUNDS

    site.catalog.emit(ORDERS, schema(COLUMNS | {"amount": "text"}))
    quarantine = site.await_hold(AGENT, stale=3)
    recovery = _recover(site, quarantine)

    assert (recovery["changed"], recovery["failures"]) == (2, {"NO_RECORDED_ANSWER": 1})
    statuses = [(it["state"], it["quarantined"]) for it in map(site.api.status, originals)]
    assert statuses == [("SUPERSEDED", False), ("SUPERSEDED", False), ("STALE", True)]
    assert list(site.catalog.incidents(ORDERS).values()) == ["ACTIVE"]
    successors = [site.successor(it) for it in originals[:2]]
    outputs = [site.output(it) for it in successors]
    assert outputs == [{"refund": refund, "reason": MARKER} for refund in NEW_REFUNDS]
    for successor in successors:
        glassbox("verify", "-", stdin=json.dumps(successor))
    return successors


def _decide(site, directory):
    with closing(sqlite3.connect(directory / "refunds.db")) as database, database:
        database.execute(f"CREATE TABLE orders ({', '.join(COLUMNS)})")
        rows = [(order, wrong, MARKER) for order, (wrong, _) in AMOUNTS.items()]
        database.executemany("INSERT INTO orders VALUES (?, ?, ?)", rows)
    env = {
        "PYTHONPATH": REPOSITORY / "sdk" / "python" / "src",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_TIMEOUT": 120,
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": "langchain",
        **site.export_settings(),
        **site.value_settings(),
    }
    agent = [AGENTS / "opentelemetry-instrument", AGENTS / "python", EXAMPLE / "refund_agent.py"]
    said = run("env", "--chdir", directory, *agent, *AMOUNTS, env=env)
    assert (said.stdout.split()[1::2], said.stderr) == (OLD_REFUNDS, "")


def _recover(site, quarantine):
    """The API's account of the recovery, once it has ended."""
    corrections = [
        {"run": f"refund-{order}", "values": {"lookup_order": {"amount": it, "complaint": MARKER}}}
        for order, (_, it) in AMOUNTS.items()
    ]
    image = site.image("python-agent")
    plan = site.plan(quarantine, corrections, image, COMMAND, "--timeout-seconds=60").stdout
    # Whether applying tells of the one failure depends on the site.
    site.apply(site.approve(plan), status=None)

    def ended():
        recoveries = site.api.get("/api/v1/recoveries").json()["items"]
        return [it for it in recoveries if it["quarantine"] == quarantine and it["finished"]]

    (recovery,) = eventually(ended, "the recovery to end", seconds=180)
    eventually(site.is_idle, "the writeback")
    return recovery
