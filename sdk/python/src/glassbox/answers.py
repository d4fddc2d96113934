"""What a replay is given in place of the world: the recorded and corrected values of one decision.

Each value is given once. Asking for one that is not there ends the process at once, so that no
`except` in the agent can go on to decide without it.
"""

import os
import sys
from collections import defaultdict, deque
from contextlib import suppress
from threading import Lock, get_ident
from typing import Any, NoReturn

from glassbox.canonical import Json, canonical
from glassbox.digests import Digester
from glassbox.errors import UndigestableError, UnrestorableError
from glassbox.evidence import Evidence
from glassbox.normal_form import normal_form
from glassbox.restorers import Restorer

PROTOCOL = "glassbox.replay.v1"

# Exit statuses, from sysexits.h.
MISFIT = 65
"""The request does not fit this agent, or a value does not fit its type."""
NO_RECORDED_ANSWER = 69


class Answers:
    """One request. It may be shared between tasks and threads."""

    def __init__(self, request: dict[str, Any]) -> None:
        if request["protocol"] != PROTOCOL:
            raise ValueError
        key = request.get("digest_key")
        self.digester = Digester(None if key is None else key.encode())
        self.agent: str = request["agent"]
        self.input: Json = request["input"]
        self._calls = defaultdict[tuple[str, str, str | None], deque[dict[str, Any]]](deque)
        for call in request["calls"]:
            self._calls[call["kind"], call["name"], call["arguments"]].append(call)
        self._reads = defaultdict[tuple[str | None, str | None], deque[dict[str, Any]]](deque)
        for read in request["evidence"]:
            self._reads[read["asset"], read["field"]].append(read)
        self._varying = {
            source
            for source, reads in self._reads.items()
            if any(read["value"] != reads[0]["value"] for read in reads)
        }
        self._readers: dict[object, object] = {}
        self._lock = Lock()
        self._begun = False
        self._outputs: list[Json] = []

    def begin(self, agent: str, input_digest: object) -> None:
        """Admits the outermost run, which must be the one that is asked for."""
        if self._begun:
            stop(MISFIT, "a second run began; does importing the module start one?")
        if agent != self.agent:
            stop(MISFIT, f"the request is for the agent {self.agent}, and {agent} began")
        if input_digest != self.digester.digest_json(self.input):
            stop(MISFIT, "the run began with another input than the request's")
        self._begun = True

    def decide(self, output: Json) -> None:
        self._outputs.append(output)

    def output(self) -> Json:
        """The new decision, once the agent has returned."""
        if not self._outputs:
            stop(MISFIT, "the function returned, and no run had been given an output")
        for unused in (*self._calls.values(), *self._reads.values()):
            # The agent may have come by the old value in some other way.
            if any(entry.get("corrected") for entry in unused):
                stop(NO_RECORDED_ANSWER, "the agent decided without asking for a corrected value")
        return self._outputs[0]

    def result(self, kind: str, name: str, arguments: str | None) -> Json:
        """The result of the next call that has this digest of its arguments."""
        with self._lock:
            calls = self._calls[kind, name, arguments]
            call: dict[str, Json] = calls.popleft() if calls else {}
        if "result" not in call:
            stop(NO_RECORDED_ANSWER, f"this call of the {kind} {name} has no recorded answer")
        return call["result"]

    def value(self, evidence: Evidence) -> Json:
        """The next value that was read from this source."""
        source, reader = (evidence.urn, evidence.path), _thread_and_task()
        with self._lock:
            reads = self._reads[source]
            read: dict[str, Json] = reads.popleft() if reads else {}
            first_reader = self._readers.setdefault(source, reader)
        if not read:
            stop(NO_RECORDED_ANSWER, f"this read of {evidence.label} has no recorded value")
        # Only their order tells the values apart, and tasks need not keep the order that they had.
        if source in self._varying and reader != first_reader:
            stop(NO_RECORDED_ANSWER, f"several tasks read different values of {evidence.label}")
        return read["value"]


current: Answers | None = None
"""Set by `glassbox.replay` before it imports the agent, and never in a live process."""


def restored(value: Json, restorer: Restorer, what: str) -> Any:
    try:
        return restorer(value)
    except UnrestorableError as error:
        stop(MISFIT, f"{what} does not fit its type: {error}")


def insist(used: object, recorded: Json, what: str) -> None:
    """The agent has come by a value itself, which it may use only if that is the request's."""
    with suppress(UndigestableError):
        if canonical(normal_form(used)) == canonical(recorded):
            return
    stop(NO_RECORDED_ANSWER, f"{what} is not the one in the request")


def stop(status: int, why: str) -> NoReturn:
    try:
        os.write(2, f"glassbox.replay: {why}\n".encode())
    finally:
        os._exit(status)


def _thread_and_task() -> tuple[int, object]:
    # Slow to import, and no task exists unless the agent has imported it.
    asyncio = sys.modules.get("asyncio")
    return get_ident(), asyncio and asyncio._get_running_loop() and asyncio.current_task()
