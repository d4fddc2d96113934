"""Runtime events, as sinks get them."""

import json
from dataclasses import FrozenInstanceError

import pytest
from opentelemetry.trace import NoOpTracerProvider

from glassbox import Digester, Effect, Recorder, Safeguards, Tool

digest = Digester().digest


def events_of(provider, agent, amount):
    events = []
    recorder = Recorder(provider, sinks=[events.append])
    with recorder.run(agent, "secret", run_id="outer") as outer:
        with outer.call(Tool("hold", Effect.REVERSIBLE), "secret", Safeguards("secret")) as call:
            call.observe(amount, "secret")
            call.finish("secret")
        with recorder.run(agent, "secret", run_id="inner"):
            pass
        outer.finish("secret")
    return events


def test_events_tell_each_step_in_order(provider, agent, amount):
    events = events_of(provider, agent, amount)
    assert [(it.sequence, it.kind, it.run_id, it.parent_run_id) for it in events] == [
        (1, "glassbox.run.started", "outer", None),
        (2, "glassbox.action.attempted", "outer", None),
        (3, "glassbox.evidence.observed", "outer", None),
        (4, "glassbox.action.finished", "outer", None),
        (5, "glassbox.run.started", "inner", "outer"),
        (6, "glassbox.run.finished", "inner", "outer"),
        (7, "glassbox.run.finished", "outer", None),
    ]
    assert "secret" not in json.dumps([event.to_json() for event in events])


def test_an_event_bears_its_spans_ids(provider, agent, amount, spans):
    event = events_of(provider, agent, amount)[3]
    tool = spans()[0]
    assert event.to_json() == {
        "spec_version": "0.1.0",
        "sequence": 4,
        "occurred_at": event.occurred_at.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "kind": "glassbox.action.finished",
        "trace_id": f"{tool.context.trace_id:032x}",
        "span_id": f"{tool.context.span_id:016x}",
        "parent_span_id": f"{tool.parent.span_id:016x}",
        "run_id": "outer",
        "parent_run_id": None,
        "agent.id": "pricing_agent",
        "agent.version": None,
        "workflow.id": "checkout",
        "workflow.version": None,
        "attributes": {
            "tool.id": "hold",
            "action.effect": "REVERSIBLE",
            "action.status": "SUCCEEDED",
            "action.input_digest": digest("secret"),
            "action.output_digest": digest("secret"),
            "action.idempotency_key": digest("secret"),
            "action.approval_id": None,
            "error.type": None,
            "metadata": {},
        },
    }


def test_events_have_ids_without_an_sdk(agent, amount):
    events = events_of(NoOpTracerProvider(), agent, amount)
    assert {event.trace_id for event in events} == {events[0].trace_id} != {"0" * 32}
    assert len({event.span_id for event in events}) == 4
    assert {event.parent_span_id for event in events[1:-1]} == {events[0].span_id}


def test_an_event_cannot_be_changed(provider, agent, amount):
    event = events_of(provider, agent, amount)[0]
    with pytest.raises(FrozenInstanceError):
        event.run_id = "other"
    with pytest.raises(TypeError):
        event.attributes["run.status"] = "FAILED"
