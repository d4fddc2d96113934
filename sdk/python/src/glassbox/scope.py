"""What runs and calls have in common: a span that is current for the length of a `with` block.

The innermost scope travels in OpenTelemetry's context, so it is local to a task and reaches
whatever threads that context reaches. All the scopes of a run share its lock.
"""

from __future__ import annotations

import logging
import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextvars import Token
from time import time_ns
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar, cast

from opentelemetry import trace
from opentelemetry.context import Context, attach, create_key, detach, get_current, set_value
from opentelemetry.trace import Span, SpanKind, StatusCode

from glassbox import answers, events, profile, restorers
from glassbox.errors import NoRunError, UnrestorableError
from glassbox.evidence import Evidence
from glassbox.restorers import Restorer

if TYPE_CHECKING:
    from glassbox.run import Run

T = TypeVar("T")

# The stock SDK keeps 128 events on a span, and other instrumentation may add some.
EVIDENCE_PER_SPAN = 100

_log = logging.getLogger(__name__)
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

    def read(self, evidence: Evidence, fetch: Callable[[], T], returns: object = None) -> T:
        """Fetches a value and observes it; in a replay, gives the request's value instead.

        `returns` is the type of the value, by default that of the return annotation of `fetch`.
        """
        restorer, began = restorers.of_result(fetch, returns), time_ns()
        if replay := self.run.recorder.answers:
            return cast(T, answers.restored(replay.value(evidence), restorer, evidence.label))
        return self._observed(evidence, fetch(), began, restorer)

    async def aread(
        self, evidence: Evidence, fetch: Callable[[], Awaitable[T]], returns: object = None
    ) -> T:
        """`read`, for a value that is awaited."""
        restorer, began = restorers.of_result(fetch, returns), time_ns()
        if replay := self.run.recorder.answers:
            return cast(T, answers.restored(replay.value(evidence), restorer, evidence.label))
        return self._observed(evidence, await fetch(), began, restorer)

    def observe(self, evidence: Evidence, value: object) -> None:
        """Records that `value` was read. In a replay, any value but the request's ends the process.

        The read has happened, so it is recorded even if its value is refused, and recall still
        finds it. The refusal is raised afterwards.
        """
        if replay := self.run.recorder.answers:
            recorded = replay.value(evidence)
            answers.insist(value, recorded, f"the value of {evidence.label}")
        else:
            self._observed(evidence, value, time_ns())

    def declare(self, evidence: Evidence) -> None:
        """Records a dependency whose value is not at hand."""
        facts = {profile.EVIDENCE_STATE: "DECLARED", profile.CAPTURE_METHOD: "OWNER_DECLARATION"}
        self._add_evidence({**evidence.attributes(), **facts}, time_ns())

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
        name: str,
        attributes: Mapping[str, str] | None,
        within: Context | None,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> None:
        if hasattr(self, "context"):
            raise RuntimeError("a run or a call can be entered only once")
        # Given none, the SDK looks the current context up again for each thing that it needs.
        here = get_current()
        parent = here if within is None else within
        self.span = self.run.recorder.tracer.start_span(name, parent, kind, attributes)
        self.context = trace.set_span_in_context(self.span, here)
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

    def _observed(
        self, evidence: Evidence, value: T, when: int, restorer: Restorer | None = None
    ) -> T:
        """`when` precedes fetching and storing, so that a change in the meantime still hits."""
        facts = evidence.attributes()
        facts.update({profile.EVIDENCE_STATE: "OBSERVED", profile.CAPTURE_METHOD: "SDK_EVENT"})
        try:
            facts[profile.EVIDENCE_DIGEST] = self.run.recorder.keep(value, restorer)
        except UnrestorableError as refusal:
            _log.warning("the value of %s is not recorded: %s", evidence.label, refusal)
        finally:
            self._add_evidence(facts, when)
        return value

    def _add_evidence(self, facts: profile.Attributes, when: int) -> None:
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
            (self._overflow or self.span).add_event(profile.EVIDENCE_EVENT, facts, when)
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


def read(evidence: Evidence, fetch: Callable[[], T], returns: object = None) -> T:
    """`Scope.read`, on the current tool call or else the current run."""
    return current_scope().read(evidence, fetch, returns)


def observe(evidence: Evidence, value: object) -> None:
    """Records that the current tool call, or else the current run, read `value`."""
    current_scope().observe(evidence, value)


def declare(evidence: Evidence) -> None:
    """Records a dependency of the current call or run whose value is not at hand."""
    current_scope().declare(evidence)
