"""Where a value came from, and what part it played in a decision."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self
from urllib.parse import quote

from glassbox import profile
from glassbox.names import checked_name, checked_urn

# DataHub encodes these in a field's URN, and nothing else.
_RESERVED = str.maketrans({letter: quote(letter) for letter in ",()\u241f"})


class Role(StrEnum):
    """The part that evidence plays in a decision."""

    INPUT = "INPUT"
    """What the decision is about."""
    REFERENCE = "REFERENCE"
    """Something consulted."""
    CONSTRAINT = "CONSTRAINT"
    """A bound on the outcome."""
    POLICY = "POLICY"
    """A rule applied."""
    MEMORY = "MEMORY"
    """Something remembered from an earlier run."""
    OUTPUT_TARGET = "OUTPUT_TARGET"
    """Where the outcome goes."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """The source of a value that a run read. Make one with the class's methods."""

    entity_type: str
    urn: str | None = None
    field_urn: str | None = None
    role: Role = Role.INPUT
    complete: bool = False
    path: str | None = None
    """The field, in the one spelling that GlassBox compares."""

    @classmethod
    def field(cls, dataset: str, field: str, *, complete: bool = False) -> Self:
        """One field of a dataset.

        `complete` vouches that the fields which the run observes are all that it read of this
        dataset, so that a change to another field spares the decision. It counts only if every
        observation of the dataset says so.
        """
        whole, path = cls.asset(dataset), checked_name("a field", field).translate(_RESERVED)
        urn = checked_urn("a field's URN", f"urn:li:schemaField:({dataset},{path})")
        return cls(whole.entity_type, dataset, urn, complete=complete, path=_plain_path(field))

    @classmethod
    def asset(cls, urn: str) -> Self:
        """An asset as a whole, so that a change to any of its fields may affect the decision."""
        return cls(checked_urn("an asset", urn).split(":")[2], urn)

    @classmethod
    def decision(cls, run_id: str) -> Self:
        """The output of an earlier run, so that what recalls that decision can reach this one."""
        name = quote(checked_name("a run id", run_id), safe="")
        return cls("decision", f"urn:li:document:glassbox.run.{name}")

    @classmethod
    def uncatalogued(cls, entity_type: str) -> Self:
        """Something that the catalog does not know, of a kind such as `document`."""
        return cls(checked_name("an entity type", entity_type))

    def with_role(self, role: Role) -> Self:
        """The same source in a role other than `Role.INPUT`."""
        return replace(self, role=Role(role))

    @property
    def label(self) -> str:
        """What a message calls it."""
        return self.path or self.urn or self.entity_type

    def attributes(self) -> profile.Attributes:
        """What a span event says of this source."""
        attributes = {
            profile.ENTITY_TYPE: self.entity_type,
            profile.EVIDENCE_ROLE: self.role.value,
            profile.URN: self.urn,
            profile.FIELD_URN: self.field_urn,
            profile.FIELD_LINEAGE: "COMPLETE" if self.complete else None,
        }
        return {key: text for key, text in attributes.items() if text is not None}


def _plain_path(field: str) -> str:
    """DataHub's version 2 paths hold types in brackets, and so change when a field is retyped."""
    for letter, encoded in _RESERVED.items():
        field = field.replace(encoded, chr(letter))
    if not field.startswith("[version="):
        return field
    return ".".join(it for it in field.split(".") if not (it.startswith("[") or it.endswith("]")))
