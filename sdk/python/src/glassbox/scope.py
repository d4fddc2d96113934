"""What runs and calls have in common: a span that is current for the length of a `with` block.

The innermost scope travels in OpenTelemetry's context, so it is local to a task and reaches
whatever threads that context reaches. All the scopes of a run share its lock.
"""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextvars import Token
from types import TracebackType
from typing import TYPE_CHECKING, Self

from opentelemetry import trace
from opentelemetry.context import Context, attach, create_key, detach, get_current, set_value
from opentelemetry.trace import Span, SpanKind, StatusCode

from glassbox import events, profile
from glassbox.errors import NoRunError
from glassbox.evidence import Evidence

if TYPE_CHECKING:
    from glassbox.run import Run

# The stock SDK keeps 128 events on a span, and other instrumentation may add some.
EVIDENCE_PER_SPAN = 100

_SCOPE = create_key("glassbox.scope")
# Not the shared generator, which an application may have seeded.
_random = random.SystemRandom()


class Scope(ABC):
    """A piece of work that is recorded from entering it to leaving it."""

    run: Run
    context: Context
    """Holds the span, for work that is to be part of it."""
    span: Span = trace.INVALID_SPAN
    is_open = False

    _token: Token[Context]
    _outcome: profile.Attributes | None = None
    _place: events.Place
    _reads = 0
    _overflow: Span | None = None

    def observe(self, evidence: Evidence, value: object) -> None:
        """Records that `value` was read.

        The read has happened, so it is recorded even if its value is refused, and recall still
        finds it. The refusal is raised afterwards.
        """
        facts = evidence.attributes()
        facts.update({profile.EVIDENCE_STATE: "OBSERVED", profile.CAPTURE_METHOD: "SDK_EVENT"})
        try:
            facts[profile.EVIDENCE_DIGEST] = self.run.recorder.keep(value)
        finally:
            self._add_evidence(facts)

    def declare(self, evidence: Evidence) -> None:
        """Records a dependency whose value is not at hand."""
        facts = {profile.EVIDENCE_STATE: "DECLARED", profile.CAPTURE_METHOD: "OWNER_DECLARATION"}
        self._add_evidence({**evidence.attributes(), **facts})

    def __enter__(self) -> Self:
        self.begin()
        self._token = attach(set_value(_SCOPE, self, self.context))
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        detach(self._token)
        self.end(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.__exit__(kind, error, traceback)

    @abstractmethod
    def begin(self) -> None:
        """Starts the work without making it current, for callbacks that cannot use `with`."""

    def end(self, error: BaseException | None = None) -> None:
        """Ends the work, once. Of an error, only the name of its type is recorded."""
        with self.run.lock:
            if not self.is_open:
                return
            self.is_open = False
            outcome = self._conclude(error)
            if self._overflow is not None:
                self._overflow.end()
            self.span.set_attributes(outcome)
            if profile.ERROR_TYPE in outcome:
                self.span.set_status(StatusCode.ERROR)
            self.span.end()

    @abstractmethod
    def _conclude(self, error: BaseException | None) -> profile.Attributes:
        """The attributes that say how the work ended."""

    def _open(
        self,
        subject: str,
        attributes: Mapping[str, str],
        within: Context | None,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> None:
        if hasattr(self, "context"):
            raise RuntimeError("a run or a call can be entered only once")
        name = f"{attributes[profile.OPERATION]} {subject}"
        self.span = self.run.recorder.tracer.start_span(name, within, kind, attributes)
        self.context = trace.set_span_in_context(self.span)
        self.is_open = True

    def _locate(self, above: events.Place | None) -> None:
        """Events bear their span's ids, or ids of their own where no SDK gives any."""
        ids = self.span.get_span_context()
        trace_id = above.trace_id if above else ids.trace_id or _random.getrandbits(128)
        span_id = ids.span_id if self.span.is_recording() else _random.getrandbits(64)
        self._place = events.Place(trace_id, span_id, above.span_id if above else None)

    def _settle(self, outcome: profile.Attributes) -> None:
        self._check_open()
        if self._outcome is not None:
            raise RuntimeError("a run or a call has only one outcome")
        self._outcome = outcome

    def _check_open(self) -> None:
        if not self.is_open:
            raise NoRunError("the run or call has ended, or was never entered")

    def _add_evidence(self, facts: profile.Attributes) -> None:
        run = self.run
        with run.lock:
            self._check_open()
            # An event that the SDK drops costs the whole run, so the rest go on spans below.
            if self._reads and self._reads % EVIDENCE_PER_SPAN == 0:
                if self._overflow is not None:
                    self._overflow.end()
                self._overflow = run.recorder.tracer.start_span(
                    profile.EVIDENCE_SPAN,
                    self.context,
                    attributes={profile.RUN_ID: run.id},
                )
            (self._overflow or self.span).add_event(profile.EVIDENCE_EVENT, facts)
            self._reads += 1
            run.evidence_events += 1
            if run.recorder.sinks.listening:
                trace_id, run_span_id, _ = run._place
                place = events.Place(trace_id, _random.getrandbits(64), run_span_id)
                run.recorder.sinks.emit(events.EVIDENCE_OBSERVED, place, run.attributes, facts)


def innermost() -> Scope | None:
    """The open scope that the calling code is in. A task may outlive the call that started it."""
    scope: Scope | None = get_current().get(_SCOPE)  # type: ignore[assignment]
    return scope if scope is None or scope.is_open else scope.run


def current_scope() -> Scope:
    scope = innermost()
    if scope is None or not scope.is_open:
        raise NoRunError(
            "no run is in progress here: start one with Recorder.run or Recorder.agent, "
            "and carry it into a thread with contextvars.copy_context().run"
        )
    return scope


def observe(evidence: Evidence, value: object) -> None:
    """Records that the current tool call, or else the current run, read `value`."""
    current_scope().observe(evidence, value)


def declare(evidence: Evidence) -> None:
    """Records a dependency of the current call or run whose value is not at hand."""
    current_scope().declare(evidence)
