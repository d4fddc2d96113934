"""Runtime events: what the spans say, told as it happens to whoever listens in the process.

An event is made from its span's attributes, so it can hold nothing that a span does not.
"""

import itertools
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from glassbox import profile

SPEC_VERSION = "0.1.0"

RUN_STARTED = "glassbox.run.started"
RUN_FINISHED = "glassbox.run.finished"
EVIDENCE_OBSERVED = "glassbox.evidence.observed"
ACTION_ATTEMPTED = "glassbox.action.attempted"
ACTION_FINISHED = "glassbox.action.finished"

# Stands where the format demands the digest of a value that was refused. Nothing hashes to it.
UNKNOWN_DIGEST = "0" * 64

_ACTION = {
    "tool.id": profile.TOOL_NAME,
    "action.effect": profile.EFFECT,
    "action.status": profile.ACTION_STATUS,
    "action.input_digest": profile.ACTION_INPUT_DIGEST,
    "action.output_digest": profile.ACTION_OUTPUT_DIGEST,
    "action.idempotency_key": profile.IDEMPOTENCY_KEY,
    "action.approval_id": profile.APPROVAL_ID,
    "error.type": profile.ERROR_TYPE,
}

# For each kind of event, its attributes and the span attribute that each comes from.
_SOURCES: Mapping[str, Mapping[str, str]] = {
    RUN_STARTED: {"run.status": profile.RUN_STATUS},
    RUN_FINISHED: {
        "run.status": profile.RUN_STATUS,
        "output.digest": profile.RUN_OUTPUT_DIGEST,
        "error.type": profile.ERROR_TYPE,
    },
    EVIDENCE_OBSERVED: {
        "evidence.entity_type": profile.ENTITY_TYPE,
        "datahub.urn": profile.URN,
        "datahub.schema_field_urn": profile.FIELD_URN,
        "evidence.state": profile.EVIDENCE_STATE,
        "evidence.role": profile.EVIDENCE_ROLE,
        "evidence.representation_digest": profile.EVIDENCE_DIGEST,
        "evidence.capture_method": profile.CAPTURE_METHOD,
        "evidence.rule_id": "glassbox.evidence.rule_id",
        "evidence.confidence": "glassbox.evidence.confidence",
    },
    ACTION_ATTEMPTED: _ACTION,
    ACTION_FINISHED: _ACTION,
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RuntimeEvent:
    """One step of a run. It cannot be changed, so sinks may share and keep it."""

    sequence: int
    occurred_at: datetime
    kind: str
    trace_id: str
    span_id: str
    parent_span_id: str | None
    run_id: str
    parent_run_id: str | None
    agent_id: str
    agent_version: str | None
    workflow_id: str
    workflow_version: str | None
    attributes: Mapping[str, str | int | None]

    def to_json(self) -> dict[str, object]:
        """The event in its interchange format, ready for `json.dumps`."""
        attributes: dict[str, object] = dict(self.attributes)
        if self.kind not in (RUN_STARTED, RUN_FINISHED):
            # The format has room for free-form metadata, which no filter could keep raw-free.
            attributes["metadata"] = {}
        return {
            "spec_version": SPEC_VERSION,
            "sequence": self.sequence,
            "occurred_at": self.occurred_at.isoformat().replace("+00:00", "Z"),
            "kind": self.kind,
            "trace_id": self.trace_id,
            "span_id": self.span_id,
            "parent_span_id": self.parent_span_id,
            "run_id": self.run_id,
            "parent_run_id": self.parent_run_id,
            "agent.id": self.agent_id,
            "agent.version": self.agent_version,
            "workflow.id": self.workflow_id,
            "workflow.version": self.workflow_version,
            "attributes": attributes,
        }


Sink: TypeAlias = Callable[[RuntimeEvent], object]
"""Takes each event, on the thread where it happened. Across threads, order them by `sequence`."""


class Place(NamedTuple):
    """Where in its trace an event happened."""

    trace_id: int
    span_id: int
    parent_span_id: int | None


class Sinks:
    """Numbers one recorder's events and hands them out."""

    def __init__(self, sinks: Iterable[Sink]) -> None:
        self._sinks = tuple(sinks)
        self._sequence = itertools.count(1)
        self.listening = bool(self._sinks)

    def emit(
        self, kind: str, place: Place, run: Mapping[str, str], facts: Mapping[str, str | int]
    ) -> bool:
        """Whether every sink took the event. One that fails keeps it from no other."""
        event = RuntimeEvent(
            sequence=next(self._sequence),
            occurred_at=datetime.now(UTC),
            kind=kind,
            trace_id=f"{place.trace_id:032x}",
            span_id=f"{place.span_id:016x}",
            parent_span_id=f"{place.parent_span_id:016x}" if place.parent_span_id else None,
            run_id=run[profile.RUN_ID],
            parent_run_id=run.get(profile.PARENT_RUN_ID),
            agent_id=run[profile.AGENT_ID],
            agent_version=run.get(profile.AGENT_VERSION),
            workflow_id=run[profile.WORKFLOW],
            workflow_version=run.get(profile.WORKFLOW_VERSION),
            attributes=MappingProxyType(_attributes(kind, facts)),
        )
        taken = True
        for sink in self._sinks:
            try:
                sink(event)
            except Exception as error:
                _log.error("an event sink failed with %s", type(error).__qualname__)
                taken = False
        return taken


def _attributes(kind: str, facts: Mapping[str, str | int]) -> dict[str, str | int | None]:
    if facts.get(profile.ACTION_STATUS) == "SUCCEEDED":
        facts = {profile.ACTION_OUTPUT_DIGEST: UNKNOWN_DIGEST, **facts}
    if facts.get(profile.EVIDENCE_STATE) == "OBSERVED":
        facts = {profile.EVIDENCE_DIGEST: UNKNOWN_DIGEST, **facts}
    return {name: facts.get(source) for name, source in _SOURCES[kind].items()}
