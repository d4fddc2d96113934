"""`glassbox compile`, `glassbox unfinished` and `glassbox refusals`."""

import gzip
import json

import pytest
from harness import spans
from harness.clients import Client, schema
from harness.marker import MARKER
from harness.process import BIN, Server, eventually, glassbox, new_key

ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,compiled.orders,PROD)"
CONFIG = """
databases: [{match: {db.system: postgresql}, platform: postgres, prefix: compiled}]
agents: {support: {tools: {refund: {effect: IRREVERSIBLE}}}}
"""


def span(number, members):
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{number - 1:016x}",
        "name": "step",
        "startTimeUnixNano": str(10**18 + number),
        "endTimeUnixNano": str(2 * 10**18 - number),
        "attributes": spans.attributes(members),
    }


AGENT = span(1, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"})
TOOL = span(2, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"})
SQL = f"SELECT amount FROM orders WHERE id = '{MARKER}'"
QUERY = span(3, {"db.system": "postgresql", "db.statement": SQL})


def export(*some):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": some}]}]})


def compiled(content, *flags, **options):
    return glassbox("compile", "-", *flags, stdin=content, **options)


def test_each_gap_comes_with_the_setting_that_closes_it(site, tmp_path):
    before = compiled(export(AGENT, TOOL, QUERY)).stdout
    assert "{match: {db.system: postgresql}" in before
    assert "set agents.support.tools.refund.effect" in before

    config = tmp_path / "glassbox.yaml"
    config.write_text(CONFIG)
    site.catalog.emit(ORDERS, schema({"id": "text", "amount": "integer", "note": "text"}))
    flags = ["--config", config, "--datahub-server", site.catalog.url]
    after = compiled(export(AGENT, TOOL, QUERY), *flags).stdout
    assert "refund, IRREVERSIBLE, SUCCEEDED" in after
    assert "compiled.orders (amount, id), and no others" in after
    assert "UNRESOLVED_DEPENDENCY" not in after
    assert MARKER not in before + after
    assert site.api.receipts(trace_id=AGENT["traceId"]) == []


def test_a_run_is_the_same_however_its_files_are_split_or_saved(tmp_path):
    whole = compiled(export(AGENT, TOOL, QUERY), "--json").stdout
    assert [it["tool_id"] for it in json.loads(whole)["runs"][0]["payload"]["actions"]] == [
        "refund"
    ]

    lines, zipped = tmp_path / "lines.json", tmp_path / "agent.json.gz"
    lines.write_bytes(f"\ufeff\r\n{export(QUERY)} \r\n{export(TOOL)}\r\n\r\n".encode())
    zipped.write_bytes(gzip.compress(export(AGENT).encode()))
    assert glassbox("compile", "--json", zipped, lines).stdout == whole
    assert compiled(f"[{export(TOOL, QUERY)}, {export(AGENT)}]", "--json").stdout == whole


@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        (export(TOOL), 1, "the end of its run never arrived"),
        (export(QUERY), 1, "set agents.NAME.span"),
        (export(AGENT, TOOL, TOOL | {"endTimeUnixNano": "7"}), 1, "two different spans"),
        (export(AGENT, TOOL, QUERY)[:-9], 2, "line 1, column"),
        ("\n" + export(AGENT, TOOL, QUERY)[:-9], 2, "line 2, column"),
        (json.dumps([{"spec_version": MARKER}]), 2, "expected runtime events"),
    ],
)
def test_what_gives_no_receipt_is_explained(content, status, said):
    result = compiled(content, status=status)
    assert said in result.stdout + result.stderr
    assert MARKER not in result.stdout + result.stderr


def test_a_run_that_never_finishes_is_listed_and_after_the_staging_time_recorded(site, tmp_path):
    policy = tmp_path / "signers.json"
    env = {
        "GLASSBOX_DATA_DIR": tmp_path / "state",
        "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("receipts", policy).read_text(),
        "GLASSBOX_SIGNER_TRUST_POLICY_PATH": policy,
        "DATAHUB_GMS_URL": site.catalog.url,
    }

    def receiver(*flags):
        settings = ["--environment=DEV", "--output-kind=price", "--output-mime-type=text/plain"]
        command = [BIN / "glassbox-otlp-receiver", "serve", "--grpc-port=0", *settings, *flags]
        return Server(command, {"--port": "the OTLP receiver"}, tmp_path / "log", env)

    def listed(*command):
        return json.loads(glassbox(*command, "--json", env=env).stdout)

    with receiver() as server:
        assert spans.export(Client(server.url), [TOOL, QUERY]).json() == {}
    (work,) = listed("unfinished", "--quiet-seconds=0")
    assert (work["trace_id"], listed("refusals")) == (TOOL["traceId"], [])

    with receiver("--staging-seconds=0"):
        (refusal,) = eventually(lambda: listed("refusals"), "the trace to expire")
    assert (refusal["code"], refusal["span_id"]) == ("NEVER_FINISHED", TOOL["spanId"])
    assert listed("unfinished", "--quiet-seconds=0") == []
