"""The examples of docs/instrument.md and docs/python-replay.md, taken from the pages."""

import hmac
import json

from harness.process import BIN, REPOSITORY
from workplace import PROGRAMS, actions, columns, page_example, unproven


def export(workplace):
    workplace.write("agent.py", (PROGRAMS / "plain_agent.py").read_text())
    script = page_example("export.sh").replace("http://127.0.0.1:8788", workplace.site.api.url)
    script = script.replace("http://127.0.0.1:4318", workplace.site.receiver.url)
    (listed,) = json.loads(workplace.run("bash", "-ec", script))["items"]
    return workplace.site.api.receipt(listed["receipt_id"]).json()


def run_python(workplace, name, **env):
    file = workplace.write(name, page_example(name))
    return workplace.run("opentelemetry-instrument", "python", file, **env)


def test_exporting_alone_gives_a_receipt_that_says_what_it_lacks(unconfigured):
    receipt = export(unconfigured)
    assert actions(receipt) == [
        ("read_order", "UNKNOWN_EFFECT", "SUCCEEDED"),
        ("issue_refund", "UNKNOWN_EFFECT", "SUCCEEDED"),
    ]
    assert "UNRESOLVED_DEPENDENCY" in unproven(receipt)


def test_the_configuration_adds_columns_and_effects(workplace):
    receipt = export(workplace)
    assert [effect for _, effect, _ in actions(receipt)] == ["READ_ONLY", "IRREVERSIBLE"]
    assert columns(receipt) == {"orders.id", "orders.status", "orders.total"}
    assert "UNRESOLVED_DEPENDENCY" not in unproven(receipt)


def test_the_python_runtime_leaves_nothing_unproven(workplace):
    assert run_python(workplace, "pricing.py") == "1799\n"
    receipt = workplace.receipt("pricing_agent")
    assert (receipt["run"]["run_id"], unproven(receipt)) == ("price-1001", set())
    assert columns(receipt) == {"orders.id", "orders.total"}
    assert receipt["replay"]["eligibility"] == "ELIGIBLE"
    output = f".glassbox/values/{receipt['output']['digest']['value']}.json"
    assert (workplace.directory / output).read_text() == "1799"


def test_the_same_file_replays_on_a_corrected_total(workplace):
    run_python(workplace, "pricing.py")
    model, tool = workplace.receipt("pricing_agent")["extensions"]["glassbox.calls"]
    request = {
        "protocol": "glassbox.replay.v1",
        "agent": "pricing_agent",
        "input": {"args": [1001], "kwargs": {}},
        "evidence": [],
        "calls": [model | {"result": "10"}, tool | {"result": 500, "corrected": True}],
    }
    workplace.write("request.json", json.dumps(request))
    assert workplace.run("bash", "-ec", page_example("replay.sh", "python-replay")) == "450\n"


def test_a_keyed_run_uses_an_earlier_decision_and_its_events_compile(workplace):
    key = "0123456789abcdef" * 4
    events = run_python(workplace, "refunds.py", DIGEST_KEY=key)
    receipt = workplace.receipt("refund_agent")
    assert actions(receipt) == [("issue_refund", "IRREVERSIBLE", "SUCCEEDED")]
    assert receipt["evidence"][0]["datahub_urn"] == "urn:li:document:glassbox.run.price-1001"
    expected = hmac.digest(key.encode(), b'glassbox.runtime.value.v1\0"refunded"', "sha256").hex()
    assert receipt["output"]["digest"]["value"] == expected
    assert receipt["extensions"]["glassbox.keyed_digests"]
    compiled = workplace.site.glassbox("compile", workplace.write("events.jsonl", events)).stdout
    assert "refund-1001" in compiled


def test_the_adapter_records_the_calls_and_the_stock_instrumentation_their_sql(workplace):
    workplace.write("support.py", page_example("support.py"))
    workplace.run("bash", "-ec", page_example("support.sh"))
    receipt = workplace.receipt("recorded_support_agent")
    assert actions(receipt) == [
        ("read_order", "READ_ONLY", "SUCCEEDED"),
        ("issue_refund", "IRREVERSIBLE", "SUCCEEDED"),
    ]
    assert columns(receipt) == {"orders.id", "orders.status", "orders.total"}
    assert unproven(receipt) == {"PINS_MISSING"}


def test_the_rust_runtime_leaves_nothing_unproven(workplace):
    source = REPOSITORY / "sdk" / "rust" / "examples" / "pricing.rs"
    assert page_example("pricing.rs") == source.read_text()
    workplace.run(BIN / "examples" / "pricing")
    receipt = workplace.receipt("pricing_agent")
    assert (columns(receipt), unproven(receipt)) == ({"orders.total"}, set())
    assert receipt["replay"]["eligibility"] == "ELIGIBLE"
