"""RFC 8785: the one spelling of a JSON value.

Every recorded call spells two values, so this leans on the standard library's C string encoder.
"""

from decimal import Decimal
from functools import lru_cache
from json.encoder import encode_basestring
from math import inf, isfinite
from typing import Any, TypeAlias

from glassbox.errors import UndigestableError

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"

# An object with more keys is taken for a table, whose keys will not come again.
_RECORD_KEYS = 64


class NotPlainError(UndigestableError):
    """A value is not JSON as it stands, or is past the limits that `canonical` was given."""


def canonical(value: object, max_depth: float = inf, max_integer: float = inf) -> bytes:
    """The canonical form of JSON whose numbers are exact as doubles. A tuple is an array."""
    # Joined once, or a long string would be copied for each container that it is in.
    parts: list[str] = []
    try:
        _spell(value, parts, max_depth, max_integer)
        return "".join(parts).encode()
    except UnicodeEncodeError:
        # The original error quotes the text.
        raise UndigestableError("a string holds half of a surrogate pair") from None


def _spell(value: Any, parts: list[str], room: float, max_integer: float) -> None:
    kind = type(value)
    if kind is str:
        parts.append(encode_basestring(value))
    elif kind is int and abs(value) <= max_integer:
        parts.append(f"{value}")
    elif kind is dict and room:
        layout = _known_layout if len(value) <= _RECORD_KEYS else _layout
        for key, before in layout(*value):
            parts.append(before)
            _spell(value[key], parts, room - 1, max_integer)
        parts.append("}" if value else "{}")
    elif (kind is list or kind is tuple) and room:
        before = "["
        for item in value:
            parts.append(before)
            _spell(item, parts, room - 1, max_integer)
            before = ","
        parts.append("]" if value else "[]")
    elif kind is float and isfinite(value):
        parts.append(_number(value))
    elif value is None or kind is bool:
        parts.append("null" if value is None else "true" if value else "false")
    else:
        raise NotPlainError("a value is not plain JSON")


def _layout(*keys: Any) -> list[tuple[str, str]]:
    """The keys of an object in order, each with the text that comes before its value."""
    if not set(map(type, keys)) <= {str}:
        raise NotPlainError("a key is not plain text")
    layout, before = [], "{"
    # Keys sort by UTF-16 code unit, which for ASCII is Python's own order.
    for key in sorted(keys, key=None if "".join(keys).isascii() else _utf16):
        layout.append((key, f"{before}{encode_basestring(key)}:"))
        before = ","
    return layout


# Arguments, results and rows come in the same few shapes again and again.
_known_layout = lru_cache(maxsize=256, typed=True)(_layout)


def _utf16(key: str) -> bytes:
    return key.encode("utf-16-be")


def _number(value: float) -> str:
    """ECMAScript writes the same digits as `repr`, but turns to exponents at other sizes."""
    if value == 0:
        return "0"
    text = repr(value)
    digits, _, exponent = text.partition("e")
    if not exponent:
        return text.removesuffix(".0")
    if -7 < int(exponent) < 21:
        return format(Decimal(text), "f")
    return f"{digits}e{int(exponent):+}"
