"""Calls to tools and models, and the check that comes before a tool does its work.

Entering a `Call` is the permission to do that work: a call that fails the check is recorded as
BLOCKED and raises instead. In a replay, entering a call takes its recorded answer.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from opentelemetry.trace import SpanKind

from glassbox import answers, events, profile, restorers
from glassbox.canonical import Json
from glassbox.errors import GlassBoxError, PolicyViolationError
from glassbox.names import checked_name
from glassbox.pins import Effect, Model, Tool
from glassbox.restorers import Restorer
from glassbox.scope import Scope

if TYPE_CHECKING:
    from glassbox.run import Run

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Safeguards:
    """What a call that changes something must bring. An empty string counts as none."""

    idempotency_key: str | None = field(default=None, repr=False)
    """The key under which the tool does its work only once. It is recorded as a digest."""
    approval_id: str | None = None
    """The id of the approval for this call. It is recorded as it is."""


class BaseCall(Scope):
    """A question to a tool or a model, whose answer a replay can supply."""

    _KIND: ClassVar[str]
    _SPAN_KIND: ClassVar[SpanKind]
    _INPUT_DIGEST: ClassVar[str]
    _OUTPUT_DIGEST: ClassVar[str]
    _SUCCESS: ClassVar[profile.Attributes]

    replayed = False
    """Whether the answer is `recorded`, so that the work must not be done."""

    _name: str
    _attributes: dict[str, str]
    _answer: Json
    _answer_used = False

    def perform(self, work: Callable[[], T], returns: object = None) -> T:
        """Does the work and finishes the call; in a replay, gives the recorded result instead.

        `returns` is the type of the result, by default that of the return annotation of `work`.
        """
        restorer = restorers.of_result(work, returns)
        result: T = self.recorded(restorer) if self.replayed else self.finish(work(), restorer)
        return result

    async def aperform(self, work: Callable[[], Awaitable[T]], returns: object = None) -> T:
        """`perform`, for work that is awaited."""
        restorer = restorers.of_result(work, returns)
        result: T = (
            self.recorded(restorer) if self.replayed else self.finish(await work(), restorer)
        )
        return result

    def finish(self, result: T, restorer: Restorer | None = None) -> T:
        """Says that the call SUCCEEDED, even if `result` is refused: the work has been done.

        In a replay, any result but the recorded one ends the process.
        """
        if self.replayed:
            answers.insist(result, self._answer, self._subject)
            self._answer_used = True
        outcome = self._SUCCESS.copy()
        try:
            outcome[self._OUTPUT_DIGEST] = self.run.recorder.keep(result, restorer)
        except GlassBoxError as refusal:
            _log.warning("%s is not recorded: %s", self._subject, refusal)
        # A call that outlived its run has been ended, and its caller still needs the result.
        if self.is_open:
            self._settle(outcome)
        return result

    def recorded(self, restorer: Restorer) -> Any:
        """Finishes a call that is `replayed`, and gives its result."""
        self._settle(self._SUCCESS)
        self._answer_used = True
        return answers.restored(self._answer, restorer, self._subject)

    @property
    def _subject(self) -> str:
        return f"the result of the {self._KIND} {self._name}"

    def _join(self) -> None:
        run = self.run
        run._check_open()
        if replay := run.recorder.answers:
            asked = self._attributes.get(self._INPUT_DIGEST)
            self._answer, self.replayed = replay.result(self._KIND, self._name, asked), True
        within = None if run.is_current() else run.context
        # The run decides the sampling, so the attributes can wait: setting them once is cheaper.
        name = f"{self._attributes[profile.OPERATION]} {self._name}"
        self._open(name, None, within, self._SPAN_KIND)
        run.open_calls.add(self)

    def _part(self) -> None:
        self.run.open_calls.discard(self)
        if self.replayed and not self._answer_used:
            answers.stop(answers.NO_RECORDED_ANSWER, f"{self._subject} was left unused")


class Call(BaseCall):
    """A tool at work. Left without an outcome, it has FAILED after an error, or else SUCCEEDED."""

    _KIND, _SPAN_KIND = "tool", SpanKind.INTERNAL
    _INPUT_DIGEST, _OUTPUT_DIGEST = profile.ACTION_INPUT_DIGEST, profile.ACTION_OUTPUT_DIGEST
    _SUCCESS: ClassVar[profile.Attributes] = {profile.ACTION_STATUS: "SUCCEEDED"}

    def __init__(
        self, run: Run, tool: Tool, arguments: object, safeguards: Safeguards | None
    ) -> None:
        self.run, self.tool, self._name = run, tool, tool.id
        digest = run.recorder.digester.digest
        self._attributes = attributes = tool.attributes.copy()
        attributes[profile.RUN_ID] = run.id
        attributes[profile.ACTION_INPUT_DIGEST] = digest(arguments)
        if safeguards and safeguards.idempotency_key:
            attributes[profile.IDEMPOTENCY_KEY] = digest(safeguards.idempotency_key)
        if safeguards and safeguards.approval_id:
            attributes[profile.APPROVAL_ID] = checked_name("an approval id", safeguards.approval_id)

    def fail(self, error_type: str) -> None:
        """Says that the call FAILED, for a tool that returns its errors. Name a kind of error."""
        error_type = checked_name("an error type", error_type)
        if self.is_open:
            self._settle({profile.ACTION_STATUS: "FAILED", profile.ERROR_TYPE: error_type})

    def begin(self) -> None:
        run = self.run
        with run.lock:
            self._join()
            run.tool_calls += 1
            heard = True
            if run.recorder.sinks.listening:
                self._locate(run._place)
                heard = self._emit(events.ACTION_ATTEMPTED, {profile.ACTION_STATUS: "ATTEMPTED"})
        if self.replayed or self.tool.effect is Effect.READ_ONLY:
            return
        if lack := self._lack(heard):
            error = PolicyViolationError(f"the tool {self.tool.id} needs {lack}")
            blocked = {profile.ACTION_STATUS: "BLOCKED", profile.ERROR_TYPE: type(error).__name__}
            self._outcome = dict(blocked)
            self.end()
            raise error

    def _lack(self, heard: bool) -> str | None:
        effect = self.tool.effect
        if effect is not Effect.UNKNOWN and profile.IDEMPOTENCY_KEY not in self._attributes:
            return "an idempotency key"
        if effect is Effect.REVERSIBLE:
            return None
        if effect is Effect.IRREVERSIBLE and profile.APPROVAL_ID not in self._attributes:
            return "an approval"
        if not (self.span.is_recording() and self.span.get_span_context().trace_flags.sampled):
            return "a run that an OpenTelemetry SDK records and samples"
        return None if heard else "event sinks that work"

    def _conclude(self, error: BaseException | None) -> profile.Attributes:
        self._part()
        outcome = self._outcome or self._SUCCESS
        if self._outcome is None and error is not None:
            error_type = type(error).__qualname__
            outcome = {profile.ACTION_STATUS: "FAILED", profile.ERROR_TYPE: error_type}
        if self.run.recorder.sinks.listening:
            self._emit(events.ACTION_FINISHED, outcome)
        return self._attributes | outcome

    def _emit(self, kind: str, facts: profile.Attributes) -> bool:
        run = self.run
        return run.recorder.sinks.emit(kind, self._place, run.attributes, self._attributes | facts)


class ModelCall(BaseCall):
    """A model at work: an ordinary GenAI `chat` span, with digests of the prompt and the answer."""

    _KIND, _SPAN_KIND = "model", SpanKind.CLIENT
    _INPUT_DIGEST, _OUTPUT_DIGEST = profile.MODEL_INPUT_DIGEST, profile.MODEL_OUTPUT_DIGEST
    _SUCCESS: ClassVar[profile.Attributes] = {}

    def __init__(self, run: Run, model: Model, prompt: object) -> None:
        self.run, self.model, self._name = run, model, model.id
        self._attributes = {**model.attributes, profile.RUN_ID: run.id}
        if prompt is not None:
            self._attributes[profile.MODEL_INPUT_DIGEST] = run.recorder.digester.digest(prompt)

    def begin(self) -> None:
        with self.run.lock:
            self._join()

    def _conclude(self, error: BaseException | None) -> profile.Attributes:
        self._part()
        if self._outcome is None and error is not None:
            return {**self._attributes, profile.ERROR_TYPE: type(error).__qualname__}
        return self._attributes | (self._outcome or {})
