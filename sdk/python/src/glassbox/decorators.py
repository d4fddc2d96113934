"""Functions, plain or `async`, whose every call is recorded."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

from glassbox.call import Call, Safeguards
from glassbox.pins import Tool
from glassbox.run import current_run
from glassbox.scope import Scope

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound=Scope)
T = TypeVar("T")


class Decorator(Protocol):
    """Gives back a function of the same type."""

    def __call__(self, function: F, /) -> F: ...


@dataclass(slots=True)
class Invocation:
    """The arguments of one call of a decorated function."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_method: bool

    def apply(self, function: Callable[..., T]) -> T:
        return function(*self.args, **self.kwargs)

    def recorded(self, choose: Callable[..., object] | None) -> object:
        if choose:
            return self.apply(choose)
        return {"args": self.args[1:] if self.is_method else self.args, "kwargs": self.kwargs}


def tool(
    tool: Tool,
    *,
    safeguards: Callable[..., Safeguards] | None = None,
    arguments: Callable[..., object] | None = None,
) -> Decorator:
    """Makes each call of a function a tool call of the current run. Outside a run it is refused.

    `safeguards` and `arguments` are given the function's arguments. By default all of them are
    digested but a method's `self`; `arguments` can leave out such things as connections.
    """

    def start(invocation: Invocation) -> Call:
        given = invocation.apply(safeguards) if safeguards else None
        return current_run().call(tool, invocation.recorded(arguments), given)

    return recording(start, Call.finish)


def recording(start: Callable[[Invocation], S], finish: Callable[[S, object], None]) -> Decorator:
    """Puts each call of a function in the scope that `start` makes."""

    def decorate(function: F) -> F:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "a generator does its work after it returns: consume it inside `with` instead"
            )
        is_method = next(iter(inspect.signature(function).parameters), None) in ("self", "cls")

        def plain(*args: Any, **kwargs: Any) -> Any:
            with start(Invocation(args, kwargs, is_method)) as scope:
                result = function(*args, **kwargs)
                finish(scope, result)
                return result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with start(Invocation(args, kwargs, is_method)) as scope:
                result = await function(*args, **kwargs)
                finish(scope, result)
                return result

        return cast(F, wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain))

    return decorate
