"""Tool calls, and the check that comes before them."""

from contextlib import suppress

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import NoOpTracerProvider

import glassbox
from glassbox import Digester, Effect, PolicyViolationError, Recorder, Safeguards, Tool

digest = Digester().digest
SEARCH = Tool("search", Effect.READ_ONLY)
EVERY_SAFEGUARD = Safeguards("secret key", "approval-1")


def runs(recorder, agent, effect, safeguards=EVERY_SAFEGUARD):
    """Whether a tool with this effect gets to do its work."""
    done = []
    work = glassbox.tool(Tool("refund", effect), safeguards=lambda: safeguards)(
        lambda: done.append(1)
    )
    with recorder.run(agent, None), suppress(PolicyViolationError):
        work()
    return bool(done)


@pytest.mark.parametrize(
    ("effect", "key", "approval", "permitted"),
    [
        (Effect.UNKNOWN, None, None, True),
        (Effect.REVERSIBLE, None, "approval-1", False),
        (Effect.REVERSIBLE, "", None, False),
        (Effect.REVERSIBLE, "secret", None, True),
        (Effect.IRREVERSIBLE, None, "approval-1", False),
        (Effect.IRREVERSIBLE, "secret", None, False),
        (Effect.IRREVERSIBLE, "secret", "approval-1", True),
    ],
)
def test_a_call_without_its_safeguards_is_blocked_and_still_counted(
    recorder, agent, spans, effect, key, approval, permitted
):
    assert runs(recorder, agent, effect, Safeguards(key, approval)) == permitted
    tool, run = (span.attributes for span in spans())
    assert tool["glassbox.action.status"] == ("SUCCEEDED" if permitted else "BLOCKED")
    assert tool.get("error.type") == (None if permitted else "PolicyViolationError")
    assert spans()[0].status.is_ok == permitted
    assert tool.get("glassbox.action.idempotency_key") == (digest(key) if key else None)
    assert tool.get("glassbox.approval.receipt_id") == approval
    assert run["glassbox.run.tool_calls"] == 1


@pytest.mark.parametrize("provider", [NoOpTracerProvider(), TracerProvider(ALWAYS_OFF)])
def test_a_run_that_is_not_recorded_may_do_only_what_can_be_undone(provider, agent):
    permitted = {effect for effect in Effect if runs(Recorder(provider), agent, effect)}
    assert permitted == {Effect.READ_ONLY, Effect.REVERSIBLE}


def test_a_failing_sink_stops_only_what_may_not_be_undone(provider, agent, caplog):
    def broken(event):
        raise OSError("secret")

    heard = []
    recorder = Recorder(provider, sinks=[broken, heard.append])
    permitted = {effect for effect in Effect if runs(recorder, agent, effect)}
    assert permitted == {Effect.READ_ONLY, Effect.REVERSIBLE}
    assert [event.sequence for event in heard] == list(range(1, 17))
    assert ("OSError" in caplog.text, "secret" in caplog.text) == (True, False)


def test_arguments_that_are_refused_stop_the_tool(recorder, agent, spans):
    with recorder.run(agent, None), pytest.raises(glassbox.UndigestableError):
        glassbox.tool(SEARCH)(pytest.fail)(object())
    assert spans()[0].attributes["glassbox.run.tool_calls"] == 0


def test_a_result_that_is_refused_still_reaches_the_caller(recorder, agent, spans, caplog):
    result = object()
    with recorder.run(agent, None):
        assert glassbox.tool(SEARCH)(lambda: result)() is result
    assert spans()[0].attributes["glassbox.action.status"] == "SUCCEEDED"
    assert "glassbox.action.output_digest" not in spans()[0].attributes
    assert "builtins.object is unknown" in caplog.text


def test_self_and_unchosen_arguments_are_not_digested(recorder, agent, spans):
    class Shop:
        @glassbox.tool(SEARCH)
        def find(self, words):
            return words

    query = glassbox.tool(SEARCH, arguments=lambda connection, words: words)(lambda *_: None)
    with recorder.run(agent, None):
        query(object(), Shop().find("secret"))
    digests = [span.attributes["glassbox.action.input_digest"] for span in spans()[:2]]
    assert digests == [digest({"args": ["secret"], "kwargs": {}}), digest("secret")]


def test_a_generator_cannot_be_decorated():
    with pytest.raises(TypeError, match="generator"):
        glassbox.tool(SEARCH)(lambda: (yield))


def test_the_store_keeps_inputs_evidence_results_and_outputs(provider, agent, amount, tmp_path):
    with Recorder(provider, store=glassbox.DirectoryStore(tmp_path)).run(agent, "input") as run:
        with run.call(SEARCH, "arguments") as call:
            call.observe(amount, "evidence")
            call.finish("result")
        run.finish("output")
    kept = {file.name: file.read_text() for file in tmp_path.iterdir()}
    values = ["input", "evidence", "result", "output"]
    assert kept == {f"{digest(value)}.json": f'"{value}"' for value in values}


def test_the_environment_can_name_the_store_and_the_key(monkeypatch, tmp_path):
    monkeypatch.setenv("GLASSBOX_VALUE_STORE", str(tmp_path))
    monkeypatch.setenv("GLASSBOX_VALUE_DIGEST_KEY", "0123456789abcdef")
    Recorder.from_environment().keep(1)
    (file,) = tmp_path.iterdir()
    assert file.stem == Digester(b"0123456789abcdef").digest(1)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("GLASSBOX_VALUE_STORE", "gs://bucket", "s3://bucket/prefix"),
        ("GLASSBOX_VALUE_STORE", "s3://", "s3://bucket/prefix"),
        ("GLASSBOX_VALUE_DIGEST_KEY", "", "at least 16 bytes"),
    ],
)
def test_an_unusable_setting_is_refused(monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=cause):
        Recorder.from_environment()
