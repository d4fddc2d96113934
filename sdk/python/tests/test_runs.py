"""Runs: their spans, their endings, and how they nest."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from hashlib import sha256
from time import time_ns

import pytest
from opentelemetry.trace import SpanKind, StatusCode

import glassbox
from glassbox import Agent, Digester, Effect, Evidence, Model, NoRunError, Recorder, Role, Tool

digest = Digester().digest
SEARCH = Tool("search", Effect.READ_ONLY)
COUNTS = [f"glassbox.run.{name}" for name in ("tool_calls", "child_runs", "evidence_events")]


@glassbox.tool(SEARCH)
def search(words):
    return words


def counts(span):
    return [span.attributes[name] for name in COUNTS]


def test_a_run_is_written_in_the_pinned_profile(recorder, spans, amount):
    pins = {"version": "1.0", "source": b"code", "urn": "urn:li:document:x"}

    @glassbox.tool(Tool("read_amount", Effect.READ_ONLY, schema="schema", **pins))
    def read_amount(order):
        glassbox.observe(Evidence.field(amount.urn, "net(eur)", complete=True), "secret amount")
        return "secret result"

    agent = Agent("pricing_agent", "checkout", workflow_version="3", **pins)

    @recorder.agent(agent, run_id=lambda order: "price-1")
    def price(order):
        return read_amount(order=order) and "secret output"

    assert price("secret order") == "secret output"
    tool, run = spans()
    assert (run.name, tool.name) == ("invoke_agent pricing_agent", "execute_tool read_amount")
    assert tool.parent == run.context
    for span in spans():
        assert span.instrumentation_scope.schema_url.endswith("/schemas/gen-ai/1.42.0")
        assert (span.kind, span.status.status_code) == (SpanKind.INTERNAL, StatusCode.UNSET)
    assert run.attributes == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.id": "pricing_agent",
        "gen_ai.agent.version": "1.0",
        "gen_ai.workflow.name": "checkout",
        "glassbox.workflow.version": "3",
        "glassbox.agent.source_digest": sha256(b"code").hexdigest(),
        "glassbox.datahub.urn": "urn:li:document:x",
        "glassbox.run.id": "price-1",
        "glassbox.run.status": "SUCCEEDED",
        "glassbox.input.digest": digest({"args": ["secret order"], "kwargs": {}}),
        "glassbox.output.digest": digest("secret output"),
        **dict(zip(COUNTS, [1, 0, 1], strict=True)),
    }
    assert tool.attributes == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "read_amount",
        "glassbox.run.id": "price-1",
        "glassbox.tool.version": "1.0",
        "glassbox.tool.source_digest": sha256(b"code").hexdigest(),
        "glassbox.tool.schema_digest": digest("schema"),
        "glassbox.datahub.urn": "urn:li:document:x",
        "glassbox.action.effect": "READ_ONLY",
        "glassbox.action.status": "SUCCEEDED",
        "glassbox.action.input_digest": digest({"args": [], "kwargs": {"order": "secret order"}}),
        "glassbox.action.output_digest": digest("secret result"),
    }
    (event,) = tool.events
    assert event.name == "glassbox.evidence.observed"
    assert event.attributes == {
        "glassbox.evidence.entity_type": "dataset",
        "glassbox.evidence.state": "OBSERVED",
        "glassbox.evidence.role": "INPUT",
        "glassbox.evidence.capture_method": "SDK_EVENT",
        "glassbox.evidence.field_lineage": "COMPLETE",
        "glassbox.evidence.representation_digest": digest("secret amount"),
        "glassbox.datahub.urn": amount.urn,
        "glassbox.datahub.schema_field_urn": f"urn:li:schemaField:({amount.urn},net%28eur%29)",
    }


@pytest.mark.parametrize(
    ("error", "status", "error_type"),
    [(KeyError("secret"), "FAILED", "KeyError"), (asyncio.CancelledError(), "CANCELLED", None)],
)
def test_an_error_leaves_only_its_type(recorder, agent, spans, error, status, error_type):
    with pytest.raises(type(error)), recorder.run(agent, 1) as run, run.call(SEARCH, 1):
        raise error
    tool, run = spans()
    assert tool.attributes["glassbox.action.status"] == "FAILED"
    assert tool.attributes["error.type"] == type(error).__name__
    assert run.attributes["glassbox.run.status"] == status
    assert run.attributes.get("error.type") == error_type
    assert (tool.status.is_ok, run.status.is_ok) == (False, status == "CANCELLED")


def test_a_decorated_agent_may_abstain(recorder, agent, spans):
    recorder.agent(agent)(lambda: glassbox.current_run().abstain("secret"))()
    assert spans()[0].attributes["glassbox.run.status"] == "ABSTAINED"
    assert spans()[0].attributes["glassbox.output.digest"] == digest("secret")


def test_a_value_that_is_refused_loses_no_read_and_fails_the_run(recorder, agent, amount, spans):
    @recorder.agent(agent)
    def decide():
        with pytest.raises(glassbox.UndigestableError):
            glassbox.observe(amount, object())
        return object()

    with pytest.raises(glassbox.UndigestableError):
        decide()
    assert spans()[0].events[0].attributes["glassbox.datahub.urn"] == amount.urn
    assert spans()[0].attributes["glassbox.run.status"] == "FAILED"


def test_concurrent_tasks_each_keep_their_own_run(recorder, agent, spans):
    @glassbox.tool(SEARCH)
    async def wait():
        await asyncio.sleep(0)

    @recorder.agent(agent, run_id=lambda calls: f"child-{calls}")
    async def child(calls):
        await asyncio.gather(*(wait() for _ in range(calls)))

    async def parent():
        async with recorder.run(agent, None, run_id="parent") as run:
            run.finish(await asyncio.gather(child(1), child(2), child(3)))

    asyncio.run(parent())
    runs = {span.context.span_id: span for span in spans() if COUNTS[0] in span.attributes}
    assert {
        run.attributes["glassbox.run.id"]: (
            run.attributes.get("glassbox.parent_run.id"),
            counts(run),
        )
        for run in runs.values()
    } == {"parent": (None, [0, 3, 0])} | {f"child-{n}": ("parent", [n, 0, 0]) for n in (1, 2, 3)}
    for span in spans()[:-1]:
        named = span.attributes.get("glassbox.parent_run.id") or span.attributes["glassbox.run.id"]
        assert runs[span.parent.span_id].attributes["glassbox.run.id"] == named


def test_a_thread_needs_the_runs_context(recorder, agent, spans):
    with recorder.run(agent, None), ThreadPoolExecutor(4) as threads:
        with pytest.raises(NoRunError, match="copy_context"):
            threads.submit(search, "secret").result()
        for work in [threads.submit(copy_context().run, search, n) for n in range(200)]:
            work.result()
    assert counts(spans()[-1]) == [200, 0, 0]


def test_a_call_lies_under_the_current_span_only_within_its_run(provider, recorder, agent, spans):
    tracer = provider.get_tracer("framework")
    with recorder.run(agent, None) as run, tracer.start_as_current_span("step"):
        search("secret")
        with recorder.run(agent, None), run.call(SEARCH, None):
            pass
    inside, elsewhere, _, step, run = spans()
    assert (inside.parent, elsewhere.parent) == (step.context, run.context)


def test_nothing_joins_a_run_that_has_ended(recorder, agent, spans):
    with recorder.run(agent, None):
        left_behind = copy_context()
    with pytest.raises(NoRunError):
        left_behind.run(search, "secret")
    left_behind.run(recorder.agent(agent)(lambda: None))
    first, second = spans()
    assert (second.parent, counts(first)) == (None, [0, 0, 0])
    assert "glassbox.parent_run.id" not in second.attributes


def test_a_call_still_at_work_ends_within_its_run(recorder, agent, spans):
    @glassbox.tool(SEARCH)
    async def slow(released):
        await released.wait()
        return "secret"

    async def main():
        released = asyncio.Event()
        with recorder.run(agent, None):
            task = asyncio.create_task(slow(released))
            await asyncio.sleep(0)
        released.set()
        return await task

    glassbox.digest_as(asyncio.Event, asyncio.Event.is_set)
    assert asyncio.run(main()) == "secret"
    tool, run = spans()
    assert (tool.attributes["error.type"], tool.end_time <= run.end_time) == ("Unfinished", True)


def test_evidence_past_the_sdks_limit_goes_on_spans_below(recorder, agent, amount, spans):
    with recorder.run(agent, None) as run:
        with run.call(SEARCH, None):
            for row in range(250):
                glassbox.observe(amount, row)
        for _ in range(130):
            glassbox.declare(amount)
    assert [len(span.events) for span in spans()] == [100, 50, 100, 30, 100]
    first, second, tool, third, run = spans()
    assert [first.parent, second.parent, third.parent] == [tool.context, tool.context, run.context]
    assert counts(run) == [1, 0, 380]


def test_an_earlier_decision_is_evidence_under_its_encoded_run_id(recorder, agent, spans):
    with recorder.run(agent, None) as run:
        run.observe(Evidence.decision("a-._~ (é/1)").with_role(Role.MEMORY), "secret")
    said = spans()[0].events[0].attributes
    assert said["glassbox.datahub.urn"] == "urn:li:document:glassbox.run.a-._~%20%28%C3%A9%2F1%29"
    assert said["glassbox.evidence.entity_type"] == "decision"
    assert said["glassbox.evidence.role"] == "MEMORY"


def test_a_model_call_is_a_chat_span_with_its_pins(recorder, agent, spans):
    model = Model("pricer", version="3", source_digest="ab" * 32, urn="urn:li:mlModel:pricer")
    with recorder.run(agent, None, run_id="run") as run, run.chat(model):
        pass
    assert (spans()[0].name, spans()[0].kind) == ("chat pricer", SpanKind.CLIENT)
    assert spans()[0].attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "pricer",
        "glassbox.run.id": "run",
        "glassbox.model.version": "3",
        "glassbox.model.source_digest": "ab" * 32,
        "glassbox.datahub.urn": "urn:li:mlModel:pricer",
    }


def test_a_decorated_model_records_digests_of_its_prompt_and_answer(recorder, agent, spans):
    ask = glassbox.model(Model("pricer"), prompt=lambda client, text: text)(lambda *_: "secret 2")
    with recorder.run(agent, None):
        assert ask(object(), "secret 1") == "secret 2"
    assert spans()[0].attributes["glassbox.model.input_digest"] == digest("secret 1")
    assert spans()[0].attributes["glassbox.model.output_digest"] == digest("secret 2")


def test_a_read_is_dated_before_its_fetch(recorder, agent, amount, spans):
    with recorder.run(agent, None) as run:
        fetched_at = run.read(amount, time_ns)
    (event,) = spans()[0].events
    assert event.attributes["glassbox.evidence.representation_digest"] == digest(fetched_at)
    assert event.timestamp <= fetched_at


def test_a_key_covers_every_value_and_no_pin(provider, agent, amount, spans):
    key, tool = "é" * 8, Tool("hold", Effect.REVERSIBLE, schema="schema")
    with Recorder(provider, key=key).run(agent, "secret") as run:
        with run.call(tool, "secret", glassbox.Safeguards("secret")) as call:
            call.observe(amount, "secret")
            call.finish("secret")
        run.finish("secret")
    text = "".join(span.to_json() for span in spans())
    assert (text.count(Digester(key.encode()).digest("secret")), text.count(digest("secret"))) == (
        6,
        0,
    )
    assert digest("schema") in text
    assert spans()[1].attributes["glassbox.digest.keyed"] == "HMAC-SHA256"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Agent("", "checkout"), "an agent's id"),
        (lambda: Agent("a", "checkout", version=1), "version"),
        (lambda: Tool("a\n"), "a tool's id"),
        (lambda: Tool("a", "SAFE"), "Effect"),
        (lambda: Model("a", source_digest="AB"), "source_digest"),
        (lambda: Evidence.asset("shop.orders"), "DataHub URN"),
        (lambda: Evidence.decision("é" * 257), "512 bytes"),
    ],
)
def test_what_the_receiver_would_refuse_is_refused_at_once(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake()
