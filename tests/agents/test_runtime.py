"""The Python runtime and its adapters, on the real frameworks with scripted models."""

import pytest
from workplace import PROGRAMS, actions, columns, unproven

SCRIPT = [
    ("read_total", "READ_ONLY", "SUCCEEDED"),
    ("refund", "IRREVERSIBLE", "BLOCKED"),
    ("refund", "IRREVERSIBLE", "SUCCEEDED"),
    ("audit", "UNKNOWN_EFFECT", "FAILED"),
]


def assert_played_the_script(workplace, said, models):
    assert said.startswith("[1] "), "only the approved refund is made"
    assert "the tool refund needs an approval" in said
    receipt = workplace.receipt("recorded")
    assert actions(receipt) == SCRIPT
    assert columns(receipt) == {"orders.total"}
    assert [(model["id"], model["version"]) for model in receipt["models"]] == models
    # Of the tool that is not declared.
    assert unproven(receipt) == {"PINS_MISSING"}


@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
def test_a_langchain_agent(workplace, mode):
    said = workplace.run("python", PROGRAMS / "with_langchain.py", mode, AGENT="recorded")
    assert_played_the_script(workplace, said, models=[("scripted", "7")])


def test_a_langgraph_graph(workplace):
    said = workplace.run("python", PROGRAMS / "with_langchain.py", "graph", AGENT="recorded")
    assert_played_the_script(workplace, said, models=[])


def test_an_adk_agent(workplace):
    said = workplace.run("python", PROGRAMS / "with_adk.py", "own", AGENT="recorded")
    assert_played_the_script(workplace, said, models=[("scripted", "7")])


def test_adks_own_spans_repeat_no_call(workplace):
    workplace.run("python", PROGRAMS / "with_adk.py", "shared", AGENT="recorded")
    receipt = workplace.receipt("recorded")
    assert (actions(receipt), columns(receipt)) == (SCRIPT, {"orders.total"})


def test_an_mcp_client(workplace):
    said = workplace.run("python", PROGRAMS / "with_mcp.py", AGENT="recorded")
    assert_played_the_script(workplace, said, models=[])


def test_a_run_with_more_reads_than_a_span_can_hold_is_whole(workplace):
    workplace.run("python", PROGRAMS / "with_runtime.py", 1, 300, AGENT="recorded")
    parent, child = workplace.receipt("recorded"), workplace.receipt("recorded_child")
    assert [len(it["evidence"]) for it in (parent, child)] == [600, 300]
    assert child["run"]["parent_run_id"] == parent["run"]["run_id"]
    assert unproven(parent) == unproven(child) == set()
