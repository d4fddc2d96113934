"""`python -m glassbox.replay`, on requests that are made from live runs."""

import asyncio
from decimal import Decimal

import pytest
import replayed
from stage import correct, last_request, output, refusal, replay


@pytest.fixture
def decided():
    """The request of a run that calls a tool, and a sub-agent that asks a model."""
    replayed.decide(1, Decimal("0.1"), span=(3, 4))
    return last_request()


def test_the_same_function_decides_again_with_the_same_types():
    live = replayed.decide(1, Decimal("0.1"), span=(3, 4))
    assert output(replayed.decide, last_request()) == live


def test_a_corrected_result_reaches_the_agent_as_its_type(decided):
    correct(decided["calls"][0], result={"amount": "19.99", "size": [5, 6]})
    assert "Order(amount=Decimal('19.99'), size=(5, 6))" in output(replayed.decide, decided)


def test_a_changed_prompt_has_no_answer_even_if_the_agent_catches_everything(decided):
    correct(decided["calls"][0], result={"amount": "1999", "size": [1, 2]})
    said = "this call of the model judge has no recorded answer"
    assert refusal(replayed.decide, decided) == (69, said)


def test_a_withheld_result_is_no_answer(decided):
    del decided["calls"][0]["result"]
    said = "this call of the tool lookup has no recorded answer"
    assert refusal(replayed.decide, decided) == (69, said)


def test_a_correction_of_another_type_is_refused(decided):
    correct(decided["calls"][0], result={"amount": "19.99"})
    status, said = refusal(replayed.decide, decided)
    assert (status, said.endswith("a value of Order must have amount, size")) == (65, True)


@pytest.mark.parametrize("entries", ["calls", "evidence"])
def test_every_correction_must_be_used(decided, entries):
    unused = {**decided["calls"][0], "asset": None, "field": None, "value": 1, "corrected": True}
    decided[entries].append(unused)
    said = "the agent decided without asking for a corrected value"
    assert refusal(replayed.decide, decided) == (69, said)


def test_equal_calls_are_answered_in_order_and_each_once():
    live = asyncio.run(replayed.draw())
    request = last_request()
    assert output(replayed.draw, request) == live == [live[0], live[0] + 1]
    correct(request["calls"][0], result=-1)
    assert refusal(replayed.draw, request)[0] == 69


def test_only_the_output_is_printed_and_nothing_is_exported_or_waited_for():
    replayed.noisy()
    ended = replay(replayed.noisy, last_request())
    assert (ended.returncode, ended.stdout) == (0, '"no opinion"\n')
    assert sorted(ended.stderr.splitlines()) == ["by Python", "by descriptor"]


def test_reads_are_given_in_order_and_each_once():
    replayed.total(2)
    request = last_request()
    correct(request["evidence"][1], value="7.50")
    assert output(replayed.total, request) == "[Decimal('0'), Decimal('7.50')]"
    del request["evidence"][1]
    said = "this read of amount(eur) has no recorded value"
    assert refusal(replayed.total, request) == (69, said)


def test_tasks_may_share_a_field_only_if_its_values_are_equal():
    asyncio.run(replayed.total_at_once([1, 1]))
    request = last_request()
    assert output(replayed.total_at_once, request) == [1, 1]
    correct(request["evidence"][1], value=2)
    said = "several tasks read different values of amount(eur)"
    assert refusal(replayed.total_at_once, request) == (69, said)


def test_a_value_that_the_agent_observes_must_be_the_requests():
    replayed.observing()
    request = last_request()
    assert output(replayed.observing, request) == 5
    correct(request["evidence"][0], value=6)
    said = "the value of amount(eur) is not the one in the request"
    assert refusal(replayed.observing, request) == (69, said)


def test_perform_gives_a_block_the_recorded_result():
    replayed.in_blocks("perform")
    request = last_request()
    correct(request["calls"][0], result=["corrected"])
    assert output(replayed.in_blocks, request) == "('corrected',)"


def test_a_block_can_finish_only_with_the_recorded_result():
    replayed.in_blocks("finish")
    request = last_request()
    assert output(replayed.in_blocks, request) == "'own'"
    correct(request["calls"][0], result="corrected")
    said = "the result of the tool lookup is not the one in the request"
    assert refusal(replayed.in_blocks, request) == (69, said)


def test_a_block_cannot_be_left_without_the_recorded_result():
    replayed.in_blocks("raise")
    said = "the result of the tool lookup was left unused"
    assert refusal(replayed.in_blocks, last_request()) == (69, said)


def test_a_model_call_without_a_prompt_has_no_answer():
    replayed.without_prompt()
    assert refusal(replayed.without_prompt, last_request())[0] == 69


@pytest.mark.parametrize(
    ("entry", "change", "status", "cause"),
    [
        ("replayed:observing", {"agent": "other"}, 65, "for the agent other"),
        ("replayed:observing", {"protocol": "glassbox.replay.v2"}, 65, "not a glassbox.replay.v1"),
        ("replayed:observing", {"calls": [1]}, 65, "not a glassbox.replay.v1"),
        ("replayed:twice", {}, 65, "a second run"),
        ("replayed:with_other_input", {}, 65, "another input"),
        ("replayed:undecided", {}, 65, "no run had been given an output"),
        ("replayed:absent", {}, 1, "has no attribute 'absent'"),
        ("replayed", {}, 64, "usage"),
    ],
)
def test_a_request_that_does_not_fit_is_refused(entry, change, status, cause):
    replayed.observing()
    ended, said = refusal(entry, last_request() | change)
    assert (ended, cause in said) == (status, True), said


def test_the_entry_point_imports_nothing_heavy():
    said = replay("replayed:decide", "not JSON", "-X", "importtime").stderr
    assert ("glassbox.recorder" in said, "is not a glassbox.replay.v1" in said) == (True, True)
    assert not any(name in said for name in ("boto", "asyncio", "opentelemetry.sdk"))
