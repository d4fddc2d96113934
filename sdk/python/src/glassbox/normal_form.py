"""From any value to the JSON that stands for its content.

What JSON lacks is spelled as a tagged object, such as `{"type": "date", "value": "2026-03-01"}`.
A value whose content cannot be told is refused: otherwise two that differ could share a digest.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import singledispatch
from hashlib import sha256
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, TypeVar
from uuid import UUID

from glassbox.canonical import Json, canonical
from glassbox.errors import UndigestableError

T = TypeVar("T")

# Beyond this, RFC 8785 would round an integer.
MAX_SAFE_INTEGER = 2**53 - 1
# Within what the readers of a value store can parse.
MAX_DEPTH = 100


def normal_form(value: object) -> Json:
    """The JSON that stands for `value`."""
    return _normalise(value, ())


def digest_as(kind: type[T], content: Callable[[T], object]) -> None:
    """Says what the content of a class is, as in `digest_as(ndarray, ndarray.tolist)`."""
    simpler.register(kind, content)


def _normalise(value: Any, within: tuple[int, ...]) -> Json:
    kind = type(value)
    if kind is str or value is None or kind is bool:
        return value  # type: ignore[no-any-return]
    if kind is int:
        # Unlike `str`, Decimal has no limit on digits.
        safe = abs(value) <= MAX_SAFE_INTEGER
        return value if safe else {"type": "integer", "decimal": str(Decimal(value))}
    if kind is float:
        return value if math.isfinite(value) else _tagged("float", NOT_FINITE[repr(value)])

    if id(value) in within:
        return {"type": "cycle"}
    if len(within) >= MAX_DEPTH:
        raise UndigestableError(f"a value is nested more than {MAX_DEPTH} deep")
    within = (*within, id(value))
    if kind is dict:
        members: dict[str, Json] = {}
        for key, item in value.items():
            members[key if type(key) is str else _key(key)] = _normalise(item, within)
        if len(members) < len(value):
            raise UndigestableError("two keys of a mapping have the same content")
        return members
    if kind is list or kind is tuple:
        return [_normalise(item, within) for item in value]
    if kind is set or kind is frozenset:
        return sorted((_normalise(item, within) for item in value), key=canonical)

    # An enumeration may also be a `str` or an `int`, and is its value all the same.
    content = value.value if isinstance(value, Enum) else simpler(value)
    if content is value:
        raise UndigestableError(f"the content given for {_class_name(value)} is the object itself")
    return _normalise(content, within)


def _key(key: object) -> str:
    if isinstance(key, str):
        return str.__str__(key)
    return f"@glassbox-key:{_class_name(key)}:{sha256(canonical(normal_form(key))).hexdigest()}"


@singledispatch
def simpler(value: Any) -> object:
    """A value with the same content that is one step closer to JSON."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return _attributes(value, dataclasses.fields(kind))
    if hasattr(kind, "__attrs_attrs__"):
        return _attributes(value, kind.__attrs_attrs__)
    if hasattr(kind, "__pydantic_fields_set__"):
        # Not `model_dump`, which leaves out excluded fields and those that a subclass adds.
        return dict(iter(value))
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return frozenset(value)
    if isinstance(value, Sequence):
        return list(value)
    raise UndigestableError(
        f"the content of {_class_name(value)} is unknown: say what it is with glassbox.digest_as"
    )


def _attributes(value: object, fields: Iterable[Any]) -> dict[str, object]:
    # A field that `__init__` does not set may be absent.
    return {each.name: getattr(value, each.name) for each in fields if hasattr(value, each.name)}


def _class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


def _tagged(tag: str, value: Json) -> Json:
    return {"type": tag, "value": value}


def _bytes(value: bytes | bytearray | memoryview) -> Json:
    return {"type": "bytes", "sha256": sha256(bytes(value)).hexdigest()}


NOT_FINITE = {"nan": "nan", "inf": "positive-infinity", "-inf": "negative-infinity"}

digest_as(str, str.__str__)
digest_as(int, int.__int__)
digest_as(float, float.__float__)
digest_as(bytes, _bytes)
digest_as(bytearray, _bytes)
digest_as(memoryview, _bytes)
digest_as(SimpleNamespace, vars)
digest_as(Decimal, lambda value: _tagged("decimal", str(value)))
digest_as(UUID, lambda value: _tagged("uuid", str(value)))
digest_as(PurePath, lambda value: _tagged("path", str(value)))
digest_as(date, lambda value: _tagged("date", value.isoformat()))
digest_as(time, lambda value: _tagged("time", value.isoformat()))
digest_as(datetime, lambda value: _tagged("datetime", value.isoformat()))
digest_as(timedelta, lambda value: _tagged("microseconds", value // timedelta(microseconds=1)))
