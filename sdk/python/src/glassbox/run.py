"""One decision, from its input to its output.

A run counts its calls, child runs and evidence, and says so when it ends, which lets the receiver
prove that it has the whole run. Nothing is added to a run that has ended.
"""

from __future__ import annotations

import logging
import secrets
from threading import RLock
from typing import TYPE_CHECKING

from opentelemetry.context import Context

from glassbox import events, profile
from glassbox.call import BaseCall, Call, ModelCall, Safeguards
from glassbox.errors import UnrestorableError
from glassbox.names import checked_name
from glassbox.normal_form import normal_form
from glassbox.pins import Agent, Model, Tool
from glassbox.restorers import Restorer
from glassbox.scope import Scope, current_scope, innermost

if TYPE_CHECKING:
    from glassbox.recorder import Recorder

_log = logging.getLogger(__name__)


class Run(Scope):
    """A decision being made. It may be shared between tasks and threads.

    Left without an outcome, it ends as FAILED after an `Exception`, and otherwise as CANCELLED.
    """

    def __init__(
        self,
        recorder: Recorder,
        agent: Agent,
        input: object,
        run_id: str | None,
        restorer: Restorer | None = None,
    ) -> None:
        self.run = self
        self.recorder = recorder
        self.agent = agent
        self.id = f"run-{secrets.token_hex(12)}" if run_id is None else run_id
        self.attributes = {**agent.attributes, profile.RUN_ID: checked_name("a run id", self.id)}
        try:
            self.attributes[profile.RUN_INPUT_DIGEST] = recorder.keep(input, restorer)
        except UnrestorableError as refusal:
            _log.warning("the input of the agent %s is not recorded: %s", agent.id, refusal)
        if recorder.digester.keyed:
            self.attributes[profile.KEYED] = "HMAC-SHA256"
        self.lock = RLock()
        self.tool_calls = self.child_runs = self.evidence_events = 0
        self.open_calls: set[BaseCall] = set()

    def call(self, tool: Tool, arguments: object, safeguards: Safeguards | None = None) -> Call:
        """A call to a tool. Do the tool's work inside `with`, which first checks the safeguards."""
        return Call(self, tool, arguments, safeguards)

    def chat(self, model: Model, prompt: object = None) -> ModelCall:
        """A call to a model. Make the request inside `with`. A replay needs the `prompt`."""
        return ModelCall(self, model, prompt)

    def finish(self, output: object) -> None:
        """Gives the run its decision. If this raises, do not act on `output`."""
        self._decide("SUCCEEDED", output)

    def abstain(self, output: object) -> None:
        """Gives the run an answer that declines to decide."""
        self._decide("ABSTAINED", output)

    @property
    def decided(self) -> bool:
        """Whether the run has been given its outcome."""
        return self._outcome is not None

    def is_current(self) -> bool:
        """Whether the calling code is in this run, and so the current span is part of it."""
        around = innermost()
        return around is not None and around.run is self

    def begin(self) -> None:
        around = innermost()
        if around is None:
            self._start(None, None)
            return
        with around.run.lock:
            if around.run.is_open:
                self.attributes[profile.PARENT_RUN_ID] = around.run.id
                self._start(None, around.run)
                around.run.child_runs += 1
            else:
                # A task outlived its run, whose counts are final: this one needs its own trace.
                self._start(Context(), None)

    def _start(self, within: Context | None, parent: Run | None) -> None:
        if parent is None and self.recorder.answers:
            self.recorder.answers.begin(self.agent.id, self.attributes[profile.RUN_INPUT_DIGEST])
        self._open(f"invoke_agent {self.agent.id}", self.attributes, within)
        self._locate(parent._place if parent else None)
        self._emit(events.RUN_STARTED, {profile.RUN_STATUS: "STARTED"})

    def _decide(self, status: str, output: object) -> None:
        digest = self.recorder.keep(output)
        self._settle({profile.RUN_STATUS: status, profile.RUN_OUTPUT_DIGEST: digest})
        if self.recorder.answers and profile.PARENT_RUN_ID not in self.attributes:
            self.recorder.answers.decide(normal_form(output))

    def _conclude(self, error: BaseException | None) -> profile.Attributes:
        # The receiver refuses a run with a call that lies outside it.
        for call in list(self.open_calls):
            call.end(Unfinished())
        outcome = self._outcome or {profile.RUN_STATUS: "CANCELLED"}
        if self._outcome is None and isinstance(error, Exception):
            outcome = {profile.RUN_STATUS: "FAILED", profile.ERROR_TYPE: type(error).__qualname__}
        self._emit(events.RUN_FINISHED, outcome)
        return {
            **outcome,
            profile.TOOL_CALLS: self.tool_calls,
            profile.CHILD_RUNS: self.child_runs,
            profile.EVIDENCE_EVENTS: self.evidence_events,
        }

    def _emit(self, kind: str, facts: profile.Attributes) -> None:
        if self.recorder.sinks.listening:
            self.recorder.sinks.emit(kind, self._place, self.attributes, facts)


class Unfinished(Exception):
    """How a call ends that was still at work when its run ended."""


def current_run() -> Run:
    """The innermost run that the calling code is in. Raises `NoRunError` outside any."""
    return current_scope().run
