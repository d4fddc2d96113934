"""Metrics, readiness and logs, from the real servers."""

import json
import os
import re
import subprocess

import requests
from harness import spans
from harness.clients import Client
from harness.postgres import Database
from harness.process import BIN, REPOSITORY, Server, environment, eventually, glassbox, new_key
from harness.scenario import Scenario
from harness.split import Split

FILES = REPOSITORY / "charts" / "glassbox" / "files"


def test_all_that_the_alerts_and_the_dashboard_name_is_exported_and_documented(tmp_path):
    with Split(tmp_path) as site:
        scenario = Scenario(site).decide()
        spans.export(site.receiver, [scenario.new_run()], schema_url="https://example.com/other")
        announced, log = re.compile(r"the event intake listens on (\S+)\n"), site.server.log
        intake = eventually(lambda: announced.search(log.read_text()), "the intake")[1]
        requests.post(f"{intake}/v1/events", json={"position": "t/0/1", "event": {}}, timeout=60)
        exported = site.receiver.get("/metrics").text + site.api.get("/metrics").text

    series = re.findall(r"(?m)^(glassbox_\w+)(?:\{(.*)\})? ", exported)
    queries = (FILES / "alerts.yaml").read_text() + (FILES / "dashboard.json").read_text()
    manual = (REPOSITORY / "docs" / "operations.md").read_text()
    named = set(re.findall(r"glassbox_\w+", queries))
    assert named <= {name for name, _ in series}
    assert all(f"`{name}`" in manual for name in named)
    # Codes, and never a name from a span.
    assert all(re.fullmatch(r'(\w+="\w+",?)*', labels) for _, labels in series)
    assert 'glassbox_receipts_unproven_total{reason="UNVERIFIED_URN"} 1' in exported


def test_a_process_is_ready_only_while_it_makes_progress(tmp_path):
    policy = tmp_path / "policy.json"
    with Database(os.environ["GLASSBOX_TEST_POSTGRES_DSN"]) as database:
        env = {
            "GLASSBOX_STATE_POSTGRES_DSN": database.dsn,
            "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("receipts", policy).read_text(),
            "GLASSBOX_SIGNER_TRUST_POLICY_PATH": policy,
            "GLASSBOX_STALL_SECONDS": 1,
        }
        command = [BIN / "glassbox", "control", f"--approver-trust-policy={policy}", "--api-port=0"]

        def readiness(*flags, **more):
            return Server(
                [*command, *flags], {"--port": "the health check"}, tmp_path / "log", env | more
            )

        def says(server, text):
            eventually(
                lambda: Client(server.url).request("GET", "/readyz").text.startswith(text), text
            )

        # A database with no queue in it.
        with readiness("--pgqueue", GLASSBOX_PGQUEUE_DSN=database.dsn) as server:
            says(server, "intake has made no progress")
        with readiness("--actions-listen=127.0.0.1:0") as server:
            database.set_read_only(True)
            says(server, "publisher has made no progress")
            assert Client(server.url).metric("glassbox_stalled") == 1
            database.set_read_only(False)
            says(server, "ready")


def test_json_logs_are_one_object_a_line(tmp_path):
    env = {"GLASSBOX_LOG_FORMAT": "json"}
    command = [BIN / "glassbox", "catalog", "--port=0"]
    with subprocess.Popen(command, env=environment(env), stderr=subprocess.PIPE) as server:
        first = server.stderr.readline()
        server.kill()
    assert json.loads(first).keys() == {"timestamp", "level", "message", "target"}

    fatal = glassbox("quarantines", f'--data-dir={tmp_path}/a\n"b', env=env, status=2).stderr
    assert (json.loads(fatal)["level"], "holds no GlassBox" in fatal) == ("ERROR", True)
    mistyped = glassbox("migrate", env={"GLASSBOX_LOG_FORMAT": "jsno"}, status=2).stderr
    assert "GLASSBOX_LOG_FORMAT must be text or json" in mistyped
