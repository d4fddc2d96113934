"""From a stored value back to the type that was declared for it.

A normal form does not say whether it was a tuple or a list, a dataclass or a dict. The annotation
does. What does not fit it is refused, so that a replay never goes on with another type.
"""

import dataclasses
import typing
from collections import OrderedDict, abc, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import Path, PurePath
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints
from uuid import UUID

from glassbox.errors import UnrestorableError
from glassbox.normal_form import NOT_FINITE, normal_form

T = TypeVar("T")

_PLAIN = (NoneType, bool, int, float, str)
# A correction may give these as plain text, without their tags.
_FROM_TEXT: dict[type, Callable[[str], object]] = {
    Decimal: Decimal,
    UUID: UUID,
    date: date.fromisoformat,
    time: time.fromisoformat,
    datetime: datetime.fromisoformat,
}
_FROM_TAG: dict[str, Callable[[Any], object]] = {
    **{kind.__name__.lower(): read for kind, read in _FROM_TEXT.items()},
    "float": {name: float(text) for text, name in NOT_FINITE.items()}.__getitem__,
    "microseconds": lambda count: timedelta(microseconds=count),
    "path": Path,
}
_COLLECTIONS: dict[type, type] = {
    **{kind: kind for kind in (list, set, frozenset, deque)},
    **dict.fromkeys([abc.Iterable, abc.Collection, abc.Sequence], list),
    abc.Set: set,
}
_MAPPINGS: dict[type, type] = {dict: dict, abc.Mapping: dict, OrderedDict: OrderedDict}

_rebuilders: dict[type, Callable[[Any], object]] = {}


def restore_as(kind: type[T], rebuild: Callable[[Any], T]) -> None:
    """Undoes `digest_as` for a replay, as in `restore_as(ndarray, numpy.array)`."""
    _rebuilders[kind] = rebuild


def restore(value: Any, kind: Any) -> Any:
    """The value of type `kind` whose normal form is `value`."""
    try:
        return _restore(value, kind)
    except UnrestorableError:
        raise
    except Exception:
        # A parser's own error quotes the value.
        raise _misfit(kind) from None


def _restore(value: Any, kind: Any) -> Any:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if kind is Any or kind is object or isinstance(kind, TypeVar):
        return _as_it_says(value)
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return restore(value, arguments[0])
    if origin in (typing.Union, UnionType):
        return _first_that_fits(value, kind)
    if origin is typing.Literal:
        return _option(value, arguments)
    if isinstance(origin, type):
        return _instance(value, origin, arguments)
    if isinstance(kind, typing.NewType):
        return restore(value, kind.__supertype__)
    # All that is left to be is a `type` statement's alias.
    return restore(value, NoneType if kind is None else kind.__value__)


def _as_it_says(value: Any) -> Any:
    match value:
        case {"type": "integer", "decimal": str(digits), **rest} if not rest:
            return int(Decimal(digits))
        case {"type": str(tag), "value": content, **rest} if tag in _FROM_TAG and not rest:
            return _FROM_TAG[tag](content)
        case dict():
            return {key: _as_it_says(item) for key, item in value.items()}
        case list():
            return [_as_it_says(item) for item in value]
    return value


def _first_that_fits(value: Any, union: Any) -> Any:
    members = get_args(union)
    if type(value) in _PLAIN and type(value) in members:
        return value
    for member in members:
        with suppress(UnrestorableError):
            return restore(value, member)
    raise _misfit(union)


def _option(value: Any, options: abc.Iterable[object]) -> object:
    def spelled(normal: object) -> tuple[bool, object]:
        return isinstance(normal, bool), normal  # or True would equal 1

    return next(it for it in options if spelled(normal_form(it)) == spelled(value))


def _instance(value: Any, kind: Any, arguments: tuple[Any, ...]) -> Any:
    if kind in _rebuilders:
        return _rebuilders[kind](_as_it_says(value))
    if issubclass(kind, Enum):
        return _option(value, kind)
    if type(value) is list:
        return _collection(value, kind, arguments)
    if kind in _MAPPINGS:
        keys, items = arguments or (Any, Any)
        return _MAPPINGS[kind]((restore(k, keys), restore(it, items)) for k, it in value.items())
    if kind is SimpleNamespace:
        return SimpleNamespace(**_as_it_says(value))
    if (fields := _fields(kind)) is not None:
        return _record(value, kind, fields)
    return _scalar(_as_it_says(value), kind)


def _scalar(value: Any, kind: type) -> Any:
    given = type(value)
    if given is kind:
        return value
    # JSON has one kind of number.
    if kind in (int, float) and given in (int, float) and kind(value) == value:
        return kind(value)
    if kind in _FROM_TEXT and (given is str or (kind is Decimal and given in (int, float))):
        return _FROM_TEXT[kind](str(value))
    if issubclass(kind, PurePath):
        return kind(value)
    raise _misfit(kind)


def _collection(items: list[Any], kind: Any, arguments: tuple[Any, ...]) -> Any:
    if kind in _COLLECTIONS:
        (each,) = arguments or (Any,)
        return _COLLECTIONS[kind](restore(item, each) for item in items)
    if kind is not tuple:
        # A named tuple, or else a misfit.
        hints = _hints(kind)
        return kind._make(_collection(items, tuple, tuple(hints.get(f, Any) for f in kind._fields)))
    if not arguments or arguments[-1] is ...:
        return tuple(_collection(items, list, arguments[:1]))
    return tuple(restore(item, each) for item, each in zip(items, arguments, strict=True))


def _record(value: dict[str, Any], kind: Any, fields: dict[str, Any]) -> Any:
    """Built as `copy` would: a constructor may have effects, or change what it is given."""
    members = {name: restore(value[name], each) for name, each in fields.items() if name in value}
    missing, extra = fields.keys() - value.keys(), {k: value[k] for k in value if k not in fields}
    if issubclass(kind, dict):
        needed = missing & kind.__required_keys__
        # Under postponed annotations, that set holds every key.
        if any(get_origin(fields[name]) is not typing.NotRequired for name in needed):
            raise _misfit(kind)
        return members | _as_it_says(extra)
    is_pydantic = hasattr(kind, "model_construct")
    if missing or (extra and not (is_pydantic and kind.model_config.get("extra") == "allow")):
        raise UnrestorableError(f"a value of {kind.__name__} must have {', '.join(fields)}")
    if is_pydantic:
        return kind.model_construct(**members, **_as_it_says(extra))
    record = object.__new__(kind)
    for name, member in members.items():
        object.__setattr__(record, name, member)
    return record


def _fields(kind: Any) -> dict[str, Any] | None:
    """The type of each field, if `kind` is a Pydantic model, a TypedDict or a dataclass."""
    if hasattr(kind, "__pydantic_fields_set__"):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    if hasattr(kind, "__required_keys__"):
        return _hints(kind)
    is_dataclass = dataclasses.is_dataclass(kind)
    fields = dataclasses.fields(kind) if is_dataclass else getattr(kind, "__attrs_attrs__", None)
    return None if fields is None else {it.name: _hints(kind).get(it.name, Any) for it in fields}


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _misfit(kind: object) -> UnrestorableError:
    name = kind.__name__ if isinstance(kind, type) else kind
    return UnrestorableError(f"a value cannot be restored as {name}")
