"""Who decides, and with what: agents, tools and models, and the pins that say which code they were.

Pins are optional for recording. A decision whose agent or tools lack them cannot be replayed.
"""

from collections.abc import Callable
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from types import MappingProxyType

from glassbox import profile
from glassbox.digests import Digester
from glassbox.names import checked_digest, checked_name, checked_urn


class Effect(StrEnum):
    """What calling a tool does to the world."""

    READ_ONLY = "READ_ONLY"
    """Nothing."""
    REVERSIBLE = "REVERSIBLE"
    """Something that can be undone. A call needs an idempotency key."""
    IRREVERSIBLE = "IRREVERSIBLE"
    """Something that cannot. A call also needs an approval, and is never replayed."""
    UNKNOWN = "UNKNOWN_EFFECT"
    """Nobody has said. A call is never replayed."""


class Agent:
    """Something that makes decisions. `version` and `source`, a file or its bytes, pin it."""

    def __init__(
        self,
        id: str,
        workflow: str,
        *,
        version: str | None = None,
        source: Path | bytes | None = None,
        workflow_version: str | None = None,
        urn: str | None = None,
    ) -> None:
        self.id = checked_name("an agent's id", id)
        self.attributes = _present(
            {
                profile.OPERATION: "invoke_agent",
                profile.AGENT_ID: id,
                profile.AGENT_VERSION: _optional(checked_name, "version", version),
                profile.AGENT_SOURCE_DIGEST: _source_digest(source),
                profile.WORKFLOW: checked_name("workflow", workflow),
                profile.WORKFLOW_VERSION: _optional(
                    checked_name, "workflow_version", workflow_version
                ),
                profile.URN: _optional(checked_urn, "urn", urn),
            }
        )


class Tool:
    """Something that an agent calls. `version`, `source` and its arguments' `schema` pin it."""

    def __init__(
        self,
        id: str,
        effect: Effect = Effect.UNKNOWN,
        *,
        version: str | None = None,
        source: Path | bytes | None = None,
        schema: object = None,
        urn: str | None = None,
    ) -> None:
        self.id = checked_name("a tool's id", id)
        self.effect = Effect(effect)
        self.attributes = _present(
            {
                profile.OPERATION: "execute_tool",
                profile.TOOL_NAME: id,
                profile.EFFECT: self.effect.value,
                profile.TOOL_VERSION: _optional(checked_name, "version", version),
                profile.TOOL_SOURCE_DIGEST: _source_digest(source),
                # Pins name code, not data, so they are never keyed.
                profile.TOOL_SCHEMA_DIGEST: None if schema is None else Digester().digest(schema),
                profile.URN: _optional(checked_urn, "urn", urn),
            }
        )


class Model:
    """A language model. `source_digest` is the SHA-256 of its weights, where that is known."""

    def __init__(
        self,
        id: str,
        *,
        version: str | None = None,
        source_digest: str | None = None,
        urn: str | None = None,
    ) -> None:
        self.id = checked_name("a model's id", id)
        self.attributes = _present(
            {
                profile.OPERATION: "chat",
                profile.MODEL: id,
                profile.MODEL_VERSION: _optional(checked_name, "version", version),
                profile.MODEL_SOURCE_DIGEST: _optional(
                    checked_digest, "source_digest", source_digest
                ),
                profile.URN: _optional(checked_urn, "urn", urn),
            }
        )


def _optional(check: Callable[[str, str], str], what: str, text: str | None) -> str | None:
    return None if text is None else check(what, text)


def _source_digest(source: Path | bytes | None) -> str | None:
    if source is None:
        return None
    return sha256(source.read_bytes() if isinstance(source, Path) else source).hexdigest()


def _present(attributes: dict[str, str | None]) -> MappingProxyType[str, str]:
    return MappingProxyType({key: text for key, text in attributes.items() if text is not None})
