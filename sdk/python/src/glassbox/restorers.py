"""How a replay will get each value back, and the check, while the run is live, that it can.

An annotation may be missing or wrong. So before a value is stored it is restored, and one that
would come back different is not recorded: its replay then fails for want of it.
"""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial
from inspect import Parameter
from types import NoneType, SimpleNamespace
from typing import Any, TypeAlias, get_type_hints

from glassbox.canonical import Json, canonical
from glassbox.errors import UnrestorableError
from glassbox.normal_form import normal_form, simpler
from glassbox.restore import restore

Restorer: TypeAlias = Callable[[Any], Any]
"""Takes a normal form and gives the value, or raises `UnrestorableError`."""


def of_type(kind: object) -> Restorer:
    return partial(restore, kind=kind)


def of_result(function: Callable[..., object], kind: object = None) -> Restorer:
    """By `kind` if that is given, and else by the function's return annotation."""
    return of_type(kind) if kind is not None else _Annotated(function, "return")


def of_arguments(function: Callable[..., object]) -> Restorer:
    """For `{"args": […], "kwargs": {…}}`, by the annotation of each parameter."""
    parameters = list(_signature(function).parameters.values())[is_method(function) :]
    restorers: dict[str, Restorer] = {it.name: _Annotated(function, it.name) for it in parameters}
    rest = {it.kind: restorers[it.name] for it in parameters}
    by_place = [restorers[it.name] for it in parameters if it.kind < Parameter.VAR_POSITIONAL]

    def restore_arguments(value: Any) -> dict[str, Any]:
        args, kwargs, untyped = value["args"], value["kwargs"], of_type(Any)
        places = by_place + [rest.get(Parameter.VAR_POSITIONAL, untyped)] * len(args)
        other = rest.get(Parameter.VAR_KEYWORD, untyped)
        return {
            "args": tuple(restorer(it) for restorer, it in zip(places, args, strict=False)),
            "kwargs": {name: restorers.get(name, other)(it) for name, it in kwargs.items()},
        }

    return restore_arguments


def is_method(function: Callable[..., object]) -> bool:
    return next(iter(_signature(function).parameters), None) in ("self", "cls")


def check(value: object, normal: Json, restorer: Restorer) -> None:
    """Raises `UnrestorableError` unless `value` would come back as it is, in content and type."""
    restored = restorer(normal)
    if normal_form(restored) != normal:
        raise UnrestorableError("a value would be restored with other content")
    _check_types(value, restored)


@dataclass
class _Annotated:
    """Restores by one annotation of a function. Every `perform` and `read` makes one."""

    function: Callable[..., object]
    name: str

    def __call__(self, value: Any) -> Any:
        return restore(value, self.kind)

    # Late and alone, since an annotation may name what is defined later, or only for type checkers.
    @cached_property
    def kind(self) -> object:
        signature = _signature(self.function)
        given = signature.parameters.get(self.name)
        annotation = given.annotation if given else signature.return_annotation
        if annotation is signature.empty:
            return Any
        holder = SimpleNamespace(__annotations__={self.name: annotation})
        try:
            names = getattr(inspect.unwrap(self.function), "__globals__", {})
            return get_type_hints(holder, names)[self.name]
        except Exception as error:
            raise UnrestorableError(f"the annotation {annotation} cannot be resolved") from error


def _signature(function: Callable[..., object]) -> inspect.Signature:
    try:
        if sys.version_info >= (3, 14):
            from annotationlib import Format

            # By default, a name that is not defined yet would be an error.
            return inspect.signature(function, annotation_format=Format.FORWARDREF)
        return inspect.signature(function)
    except ValueError:
        # Some functions that are written in C have none.
        return inspect.Signature()


def _check_types(value: Any, restored: Any) -> None:
    kind, other = type(value), type(restored)
    if kind is not other:
        raise UnrestorableError(
            f"a {kind.__name__} would be restored as a {other.__name__}: declare its type"
        )
    if kind in (NoneType, bool, int, float, str) or isinstance(value, Enum):
        return
    if kind is dict:
        if {(key, type(key)) for key in value} != {(key, type(key)) for key in restored}:
            raise UnrestorableError("the keys of a mapping would be restored as text")
        pairs = [(item, restored[key]) for key, item in value.items()]
    elif kind in (list, tuple):
        pairs = list(zip(value, restored, strict=True))
    elif kind in (set, frozenset):
        pairs = list(zip(_ordered(value), _ordered(restored), strict=True))
    else:
        pairs = [(simpler(value), simpler(restored))]
    for pair in pairs:
        _check_types(*pair)


def _ordered(items: set[object]) -> list[object]:
    return sorted(items, key=lambda item: canonical(normal_form(item)))
