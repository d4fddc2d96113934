"""Metrics, readiness and logs, from the real servers."""

import json
import os
import re
import subprocess

import pytest
import requests
from harness import spans
from harness.clients import Client
from harness.postgres import Database
from harness.process import BIN, REPOSITORY, Server, environment, eventually, glassbox, new_key, run
from harness.scenario import Scenario
from harness.split import Split

FILES = REPOSITORY / "charts" / "glassbox" / "files"
SERIES = re.compile(r"(?m)^(glassbox_\w+)(?:\{(.*)\})? ")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The metrics of both servers, after a receipt, a refusal and an unreadable event."""
    with Split(tmp_path_factory.mktemp("metrics")) as site:
        scenario = Scenario(site).decide()
        spans.export(site.receiver, [scenario.new_run()], schema_url="https://example.com/other")
        announced, log = re.compile(r"the event intake listens on (\S+)\n"), site.server.log
        intake = eventually(lambda: announced.search(log.read_text()), "the intake")[1]
        requests.post(f"{intake}/v1/events", json={"position": "t/0/1", "event": {}}, timeout=60)
        return site.receiver.get("/metrics").text + site.api.get("/metrics").text


def test_all_that_the_alerts_and_the_dashboard_name_is_exported_and_documented(exported):
    series = SERIES.findall(exported)
    queries = (FILES / "alerts.yaml").read_text() + (FILES / "dashboard.json").read_text()
    manual = (REPOSITORY / "docs" / "operations.md").read_text()
    named = set(re.findall(r"glassbox_\w+", queries))
    assert named <= {name for name, _ in series}
    assert all(f"`{name}`" in manual for name in named)
    # Codes, and never a name from a span.
    assert all(re.fullmatch(r'(\w+="\w+",?)*', labels) for _, labels in series)
    assert 'glassbox_receipts_unproven_total{reason="UNVERIFIED_URN"} 1' in exported


def test_each_panel_draws_something_with_the_labels_of_its_legend(exported, tmp_path):
    def draws(target):
        query = target["expr"].replace("$__rate_interval", "5m").replace("$namespace", "recall")
        for label in re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")):
            query = f"({query}) unless on ({label}) vector(0)"
        something = [{"labels": "{}", "value": 1}]
        return {"expr": f"group({query})", "eval_time": "10m", "exp_samples": something}

    scraped = [
        {"series": f'{name}{{job="glassbox",namespace="recall",{labels}}}', "values": "1+1x10"}
        for name, labels in set(SERIES.findall(exported))
    ]
    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    checks = [draws(target) for panel in panels for target in panel["targets"]]
    test = {"interval": "1m", "input_series": scraped, "promql_expr_test": checks}
    (tmp_path / "panels.json").write_text(json.dumps({"tests": [test]}))
    run("promtool", "test", "rules", tmp_path / "panels.json")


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
