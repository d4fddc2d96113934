"""RFC 8785: the one spelling of a JSON value.

Every recorded call spells two values, so this leans on the standard library's C string encoder.
"""

from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any, TypeAlias

from glassbox.errors import UndigestableError

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"


def canonical(value: Json) -> bytes:
    """The canonical form of a value whose numbers are finite, and exact as doubles."""
    try:
        return _text(value).encode()
    except UnicodeEncodeError:
        # The original error quotes the text.
        raise UndigestableError("a string holds half of a surrogate pair") from None


def _text(value: Any) -> str:
    kind = type(value)
    if kind is str:
        return encode_basestring(value)
    if kind is int:
        return str(value)
    if kind is dict:
        # Keys sort by UTF-16 code unit, which for ASCII is Python's own order.
        members = []
        for key in sorted(value) if "".join(value).isascii() else sorted(value, key=_utf16):
            members.append(f"{encode_basestring(key)}:{_text(value[key])}")
        return f"{{{','.join(members)}}}"
    if kind is list:
        return f"[{','.join(map(_text, value))}]"
    if kind is float:
        return _number(value)
    return "null" if value is None else "true" if value else "false"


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
