"""A digest covers a value's content, or the value is refused."""

import enum
import json
import random
import sqlite3
import struct
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from hashlib import sha256
from math import isfinite
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from uuid import UUID

import attrs
import pydantic
import pytest
import rfc8785

from glassbox import (
    Digester,
    DirectoryStore,
    Recorder,
    UndigestableError,
    ValueStoreError,
    digest_as,
)
from glassbox.canonical import canonical
from glassbox.normal_form import normal_form

digest = Digester().digest


@dataclass
class DataQuote:
    price: int


@attrs.define
class AttrsQuote:
    price: int


class ModelQuote(pydantic.BaseModel):
    price: int = pydantic.Field(exclude=True)


class OpenQuote(pydantic.BaseModel, extra="allow"):
    pass


class Tier(enum.StrEnum):
    GOLD = "gold"


def random_json(chance, depth=0):
    def text():
        return "".join(chance.choices('ab"\\/\0\x1f\x7f\né\u2028\uffff😀', k=chance.randrange(4)))

    match chance.randrange(7 if depth < 3 else 5):
        case 0:
            return chance.choice([None, True, False, chance.randint(-(2**53) + 1, 2**53 - 1)])
        case 1:
            return text()
        case 2:
            (number,) = struct.unpack("d", chance.randbytes(8))
            return number if isfinite(number) else -0.0
        case 3 | 4:
            return round(chance.uniform(-9, 9), chance.randrange(4)) * 10.0 ** chance.randint(
                -9, 23
            )
        case 5:
            return [random_json(chance, depth + 1) for _ in range(chance.randrange(4))]
        case _:
            return {text(): random_json(chance, depth + 1) for _ in range(chance.randrange(5))}


def test_the_canonical_form_agrees_with_another_implementation():
    chance = random.Random(8785)
    for value in (random_json(chance) for _ in range(5000)):
        assert canonical(normal_form(value)) == rfc8785.dumps(value)


def test_a_value_has_the_digest_of_its_normal_form_however_plain_it_is():
    chance = random.Random(8785)
    loop = [1]
    loop.append({"loop": loop})
    edges = [2**53 - 1, 2**53, -(2**53), float("nan"), float("inf"), (1, (True,)), Tier.GOLD, loop]
    # Keys that are equal in Python, and so could be taken for each other.
    edges += [{"gold": 1}, {Tier.GOLD: 1}, {1: 1}, {True: 1}, {1.0: 1}, {"a": 1, 2: 1}]
    edges += [json.loads("[" * depth + "]" * depth) for depth in range(1, 99)]
    edges += [{f"{chance.random()}{last}": 1 for last in letters * 50} for letters in ("ab", "é😀")]
    for value in (*edges, *(random_json(chance) for _ in range(1000))):
        given = {"args": (value,)}
        text = rfc8785.dumps(normal_form(given))
        assert digest(given) == sha256(b"glassbox.runtime.value.v1\0" + text).hexdigest()


def test_a_digest_is_the_hash_of_the_domain_and_the_canonical_form():
    assert (
        digest({"b": 1.0, "a": ()})
        == sha256(b'glassbox.runtime.value.v1\0{"a":[],"b":1}').hexdigest()
    )


def test_a_keyed_digest_is_the_hmac_of_the_same_bytes():
    # printf 'glassbox.runtime.value.v1\0"approve"' | openssl dgst -sha256 -hmac 0123456789abcdef
    expected = "9381c740fada1cbc3f42fd53b2f5fc1f02a4f937f283540d9783f478d59af709"
    assert Digester(b"0123456789abcdef").digest("approve") == expected


@pytest.mark.parametrize("key", [b"", b"0123456789abcde", "text of more than 16 letters"])
def test_an_unusable_key_is_refused(key):
    with pytest.raises(ValueError, match="at least 16 bytes"):
        Digester(key)


@pytest.mark.parametrize(
    "kind", [DataQuote, AttrsQuote, ModelQuote, OpenQuote, SimpleNamespace, OrderedDict]
)
def test_an_object_is_digested_by_its_fields(kind):
    assert digest(kind(price=1)) == digest({"price": 1}) != digest(kind(price=999))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (-(2**53), {"type": "integer", "decimal": "-9007199254740992"}),
        (float("-inf"), {"type": "float", "value": "negative-infinity"}),
        (Decimal("10.50"), {"type": "decimal", "value": "10.50"}),
        (UUID(int=0xAB), {"type": "uuid", "value": "00000000-0000-0000-0000-0000000000ab"}),
        (date(2026, 3, 1), {"type": "date", "value": "2026-03-01"}),
        (
            datetime(2026, 3, 1, tzinfo=UTC),
            {"type": "datetime", "value": "2026-03-01T00:00:00+00:00"},
        ),
        (time(10, 30), {"type": "time", "value": "10:30:00"}),
        (timedelta(seconds=2), {"type": "microseconds", "value": 2_000_000}),
        (Path("/a"), {"type": "path", "value": "/a"}),
        (bytearray(b"a"), {"type": "bytes", "sha256": sha256(b"a").hexdigest()}),
        ({Tier.GOLD: Tier.GOLD}, {"gold": "gold"}),
        ({10, 9, "a"}, ["a", 10, 9]),
        (deque([namedtuple("Row", "id")(1)]), [[1]]),
        (
            MappingProxyType({1: "a"}),
            {f"@glassbox-key:builtins.int:{sha256(b'1').hexdigest()}": "a"},
        ),
    ],
)
def test_what_json_lacks_has_a_normal_form(value, expected):
    assert normal_form(value) == expected


def test_a_database_row_is_its_columns():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    assert normal_form(database.execute("SELECT 1, 'a'").fetchall()) == [[1, "a"]]


def test_a_container_inside_itself_is_a_cycle_and_one_met_twice_is_not():
    shared = [1]
    loop = [shared, shared]
    loop.append(loop)
    assert normal_form(loop) == [[1], [1], {"type": "cycle"}]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([object()], "builtins.object is unknown"),
        ((word for word in ["secret"]), "builtins.generator is unknown"),
        (pydantic.SecretStr("secret"), "SecretStr is unknown"),
        ("secret\ud800", "surrogate"),
        ({"secret\ud800": 1}, "surrogate"),
        ({float("nan"): 1, float("nan"): 2}, "two keys"),
        (json.loads("[" * 101 + "]" * 101), "more than 100 deep"),
    ],
    ids=range(7),
)
def test_a_value_whose_content_cannot_be_told_is_refused(value, cause):
    with pytest.raises(UndigestableError, match=cause) as refusal:
        digest(value)
    assert "secret" not in str(refusal.value)


def test_an_application_can_say_what_its_own_class_holds():
    class Money:
        def __init__(self, cents):
            self.cents = cents

    digest_as(Money, lambda money: {"cents": money.cents})
    assert digest([Money(5)]) == digest([{"cents": 5}])


def test_a_stored_value_reads_back_to_its_digest(tmp_path):
    recorder = Recorder(store=DirectoryStore(tmp_path / "values"))
    name = recorder.keep({"double": 2.0**53, "long": 2**70, "note": "größe"})
    (file,) = (tmp_path / "values").iterdir()
    assert (file.name, file.stat().st_mode & 0o777) == (f"{name}.json", 0o640)
    assert digest(json.loads(file.read_bytes())) == name


def test_keeping_a_value_again_mends_its_file(tmp_path):
    recorder = Recorder(store=DirectoryStore(tmp_path))
    file = tmp_path / f"{recorder.keep(1999)}.json"
    file.write_text("1")
    recorder.keep(1999)
    assert file.read_text() == "1999"


def test_a_store_names_the_cause_of_a_refusal_and_not_the_value(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueStoreError, match=r"file cannot be used: File exists$"):
        Recorder(store=DirectoryStore(tmp_path / "file")).keep("secret")
    with pytest.raises(ValueStoreError, match="larger than"):
        Recorder(store=DirectoryStore(tmp_path)).keep("x" * 2**24)
