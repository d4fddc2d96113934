"""A `glassbox dev` whose catalog knows the shop's tables, and a directory in which agents work."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from harness.clients import schema
from harness.dev import Dev
from harness.marker import MARKER, assert_raw_free, files
from harness.process import AGENTS, REPOSITORY, run

PROGRAMS = Path(__file__).parent / "programs"

TABLES = {"orders": ["id", "total", "status", "note"], "refunds": ["order_id", "amount"]}


def page_example(name, page="instrument"):
    """The code block of the manual's page that a comment gives this name."""
    text = (REPOSITORY / "docs" / f"{page}.md").read_text()
    return dict(re.findall(r"<!-- example: (\S+) -->\n```\w+\n(.*?)```", text, re.DOTALL))[name]


def actions(receipt):
    return [(it["tool_id"], it["effect"], it["status"]) for it in receipt["actions"]]


def columns(receipt):
    """What it read, as `table.column`."""
    urns = filter(None, (read["schema_field_urn"] for read in receipt["evidence"]))
    return {".".join(re.search(r"shop\.(\w+),PROD\),(\w+)", urn).groups()) for urn in urns}


def unproven(receipt):
    return set(receipt["extensions"]["glassbox.unproven"])


class Workplace:
    def __init__(self, directory, runtime, config):
        self.directory, self._runtime = directory / "work", runtime
        self.directory.mkdir()
        self.site = Dev(directory, "--config", self.write("glassbox.yaml", config))

    def __enter__(self):
        self.site.__enter__()
        with closing(sqlite3.connect(self.directory / "shop.db")) as database, database:
            for table, names in TABLES.items():
                database.execute(f"CREATE TABLE {table} ({', '.join(names)})")
                urn = f"urn:li:dataset:(urn:li:dataPlatform:sqlite,shop.{table},PROD)"
                self.site.catalog.emit(urn, schema(dict.fromkeys(names, "text")))
            database.execute("INSERT INTO orders VALUES (1001, 1999, 'open', '')")
        return self

    def __exit__(self, error, *_):
        """Every agent puts the marker in its raw values, so each test ends with a search for it."""
        self.site.__exit__()
        if not error:
            kept = files([self.site.server.log, *self.site.data.rglob("*")])
            assert_raw_free("the data directory and the log", kept, control="gbx:receipt:")

    def write(self, name, text):
        file = self.directory / name
        file.write_text(text)
        return file

    def run(self, *command, **env):
        """The output of a command that has the frameworks' Python and exports to GlassBox."""
        defaults = {
            "MARKER": MARKER,
            "AGENT": "support_agent",
            "PATH": f"{AGENTS}:{os.environ['PATH']}",
            "PYTHONPATH": f"{self._runtime}:{PROGRAMS}",
            "LANGSMITH_TRACING": "false",
            **self.site.export_settings(),
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            # A busy machine outlasts the default. It is in milliseconds, or for Python in seconds.
            "OTEL_EXPORTER_OTLP_TIMEOUT": 120_000,
            "OTEL_METRICS_EXPORTER": "none",
            "OTEL_LOGS_EXPORTER": "none",
        }
        return run("env", "--chdir", self.directory, *command, env=defaults | env).stdout

    def receipts(self, agent="support_agent"):
        listed = self.site.api.receipts(agent=agent)
        return [self.site.api.receipt(item["receipt_id"]).json() for item in listed]

    def receipt(self, agent="support_agent"):
        (receipt,) = self.receipts(agent)
        return receipt
