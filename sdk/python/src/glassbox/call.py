"""Calls to tools and models, and the check that comes before a tool does its work.

Entering a `Call` is the permission to do that work: a call that fails the check is recorded as
BLOCKED and raises instead.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from opentelemetry.trace import SpanKind

from glassbox import events, profile
from glassbox.errors import GlassBoxError, PolicyViolationError
from glassbox.names import checked_name
from glassbox.pins import Effect, Model, Tool
from glassbox.scope import Scope

if TYPE_CHECKING:
    from glassbox.run import Run

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Safeguards:
    """What a call that changes something must bring. An empty string counts as none."""

    idempotency_key: str | None = field(default=None, repr=False)
    """The key under which the tool does its work only once. It is recorded as a digest."""
    approval_id: str | None = None
    """The id of the approval for this call. It is recorded as it is."""


def _open_within(
    run: Run, call: Call | ModelCall, subject: str, attributes: Mapping[str, str], kind: SpanKind
) -> None:
    run._check_open()
    call._open(subject, attributes, None if run.is_current() else run.context, kind)
    run.open_calls.add(call)


class Call(Scope):
    """A tool at work. Left without an outcome, it has FAILED after an error, or else SUCCEEDED."""

    def __init__(
        self, run: Run, tool: Tool, arguments: object, safeguards: Safeguards | None
    ) -> None:
        self.run = run
        self.tool = tool
        digest = run.recorder.digester.digest
        self._attributes = attributes = tool.attributes.copy()
        attributes[profile.RUN_ID] = run.id
        attributes[profile.ACTION_INPUT_DIGEST] = digest(arguments)
        if safeguards and safeguards.idempotency_key:
            attributes[profile.IDEMPOTENCY_KEY] = digest(safeguards.idempotency_key)
        if safeguards and safeguards.approval_id:
            attributes[profile.APPROVAL_ID] = checked_name("an approval id", safeguards.approval_id)

    def finish(self, result: object) -> None:
        """Says that the call SUCCEEDED, even if `result` is refused: the work has been done."""
        outcome: profile.Attributes = {profile.ACTION_STATUS: "SUCCEEDED"}
        try:
            outcome[profile.ACTION_OUTPUT_DIGEST] = self.run.recorder.keep(result)
        except GlassBoxError as refusal:
            _log.warning("the result of the tool %s is not recorded: %s", self.tool.id, refusal)
        # A call that outlived its run has been ended, and its caller still needs the result.
        if self.is_open:
            self._settle(outcome)

    def fail(self, error_type: str) -> None:
        """Says that the call FAILED, for a tool that returns its errors. Name a kind of error."""
        error_type = checked_name("an error type", error_type)
        if self.is_open:
            self._settle({profile.ACTION_STATUS: "FAILED", profile.ERROR_TYPE: error_type})

    def begin(self) -> None:
        run = self.run
        with run.lock:
            _open_within(run, self, self.tool.id, self._attributes, SpanKind.INTERNAL)
            run.tool_calls += 1
            heard = True
            if run.recorder.sinks.listening:
                self._locate(run._place)
                heard = self._emit(events.ACTION_ATTEMPTED, {profile.ACTION_STATUS: "ATTEMPTED"})
        if lack := self._lack(heard):
            error = PolicyViolationError(f"the tool {self.tool.id} needs {lack}")
            blocked = {profile.ACTION_STATUS: "BLOCKED", profile.ERROR_TYPE: type(error).__name__}
            self._outcome = dict(blocked)
            self.end()
            raise error

    def _lack(self, heard: bool) -> str | None:
        effect = self.tool.effect
        if effect is Effect.READ_ONLY:
            return None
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
        self.run.open_calls.discard(self)
        outcome = self._outcome or {profile.ACTION_STATUS: "SUCCEEDED"}
        if self._outcome is None and error is not None:
            error_type = type(error).__qualname__
            outcome = {profile.ACTION_STATUS: "FAILED", profile.ERROR_TYPE: error_type}
        if self.run.recorder.sinks.listening:
            self._emit(events.ACTION_FINISHED, outcome)
        return outcome

    def _emit(self, kind: str, facts: profile.Attributes) -> bool:
        run = self.run
        return run.recorder.sinks.emit(kind, self._place, run.attributes, self._attributes | facts)


class ModelCall(Scope):
    """A model at work: an ordinary GenAI `chat` span, without the prompt or the answer."""

    def __init__(self, run: Run, model: Model) -> None:
        self.run = run
        self.model = model

    def begin(self) -> None:
        attributes = {**self.model.attributes, profile.RUN_ID: self.run.id}
        with self.run.lock:
            _open_within(self.run, self, self.model.id, attributes, SpanKind.CLIENT)

    def _conclude(self, error: BaseException | None) -> profile.Attributes:
        self.run.open_calls.discard(self)
        return {} if error is None else {profile.ERROR_TYPE: type(error).__qualname__}
