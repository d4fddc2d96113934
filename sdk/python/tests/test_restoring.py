"""A stored value comes back as the type that it had, or is refused."""

import enum
import json
from collections import OrderedDict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple, NewType, NotRequired, TypedDict
from uuid import UUID

import attrs
import pydantic
import pytest

import glassbox
from glassbox import DirectoryStore, Effect, Recorder, Tool, UnrestorableError
from glassbox.normal_form import normal_form
from glassbox.restore import restore


class Tier(enum.StrEnum):
    GOLD = "gold"


class Row(NamedTuple):
    id: int
    price: Decimal


class Line(TypedDict):
    size: "tuple[int, int]"
    note: "NotRequired[str]"


@dataclass(frozen=True, slots=True)
class Order:
    price: Decimal
    parts: "tuple[Order, ...]" = ()


@dataclass
class RushOrder:
    cents: int
    doubled: int = field(init=False)

    def __post_init__(self):
        self.cents, self.doubled = self.cents + 1, self.cents * 2


@attrs.define
class Parcel:
    day: date


class Quote(pydantic.BaseModel, extra="allow"):
    tier: Tier = pydantic.Field(alias="level")
    order: Order | None = None


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __repr__(self):
        return f"Money({self.cents})"


glassbox.digest_as(Money, lambda money: money.cents)
glassbox.restore_as(Money, Money)


@pytest.fixture
def is_recorded(provider, agent, amount, spans, tmp_path):
    """Whether a value is kept for a replay: as an input, as a read and as a tool's result."""

    def record(value, kind):
        def fetch() -> kind:
            return value

        @Recorder(provider, store=DirectoryStore(tmp_path)).agent(agent)
        def decide(given: kind):
            assert glassbox.read(amount, fetch) is value
            assert glassbox.tool(Tool("fetch", Effect.READ_ONLY))(fetch)() is value

        decide(value)
        tool, run = spans()
        (recorded,) = {
            "glassbox.input.digest" in run.attributes,
            "glassbox.evidence.representation_digest" in run.events[0].attributes,
            "glassbox.action.output_digest" in tool.attributes,
        }
        return recorded

    return record


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (None, None),
        (2**70, int),
        (float("-inf"), float),
        (1, float | int),
        ("5", Decimal | str),
        (Decimal("10.50"), str | Decimal),
        ({"a": [1.5, Decimal(1), timedelta(days=1), UUID(int=1), time(3), Path("a")]}, Any),
        (datetime(2026, 3, 1, tzinfo=UTC), Annotated[datetime, "when"]),
        (PurePosixPath("/a"), PurePosixPath),
        (7, NewType("Id", int)),
        (True, Literal[1, True]),
        ((1, "a"), tuple),
        ([(1, Decimal(2))], list[tuple[int, Decimal]]),
        ([Row(1, Decimal(2))], Sequence[Row]),
        ({Tier.GOLD: frozenset({(1,), (2,)})}, Mapping[Tier, frozenset[tuple[int]]]),
        (OrderedDict(a=deque([1])), OrderedDict[str, deque[int]]),
        ({"size": (1, 2)}, Line),
        (SimpleNamespace(a=Decimal(1)), SimpleNamespace),
        (Order(Decimal(1), (Order(Decimal(2)),)), Order),
        (RushOrder(1), Order | RushOrder),
        (Parcel(date(2026, 3, 1)), Parcel),
        (Quote(level="gold", order=Order(Decimal(1)), more=[1]), Quote),
        ([Money(5)], list[Money]),
    ],
)
def test_a_value_comes_back_as_its_declared_type(is_recorded, value, kind):
    assert is_recorded(value, kind)
    assert repr(restore(json.loads(json.dumps(normal_form(value))), kind)) == repr(value)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (("secret",), Any),
        ({"rows": [("secret",)]}, dict[str, Any]),
        (("secret",), list[str]),
        (Order(Decimal(1)), dict),
        (Tier.GOLD, str),
        ({Tier.GOLD: 1}, dict),
        ({1: "secret"}, dict[int, str]),
        ({"type": "decimal", "value": "1"}, Any),
        (1, float),
        ("1", Decimal),
        (b"secret", bytes),
        ("secret", UUID),
        ("secret", "NotImported"),
    ],
)
def test_a_value_that_would_come_back_different_is_not_recorded(is_recorded, caplog, value, kind):
    assert not is_recorded(value, kind)
    assert (caplog.text.count("is not recorded"), "secret" in caplog.text) == (3, False)


@pytest.mark.parametrize(
    ("correction", "kind", "expected"),
    [
        ("19.90", Decimal, Decimal("19.90")),
        (19.99, Decimal, Decimal("19.99")),
        (20, float, 20.0),
        (20.0, int, 20),
        ("2026-03-01", date | None, date(2026, 3, 1)),
        ({"price": "1", "parts": []}, Order, Order(Decimal(1))),
    ],
)
def test_a_correction_may_be_written_plainly(correction, kind, expected):
    assert repr(restore(correction, kind)) == repr(expected)


@pytest.mark.parametrize(
    ("correction", "kind"),
    [
        ("secret", Decimal),
        ("19", int),
        (19.5, int),
        (True, int),
        (1, bool),
        (None, str),
        ("secret", list[str]),
        ({"secret": 1}, list[str]),
        (["secret"], dict),
        ([1], tuple[int, int]),
        ("secret", Tier),
        ({"price": "1"}, Order),
        ({"price": "1", "parts": [], "secret": 1}, Order),
        ({"note": "secret"}, Line),
        ("secret", SimpleNamespace),
    ],
)
def test_a_correction_that_does_not_fit_is_refused_without_being_quoted(correction, kind):
    with pytest.raises(UnrestorableError) as refusal:
        restore(correction, kind)
    assert "secret" not in str(refusal.value)
