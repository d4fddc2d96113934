"""Functions, plain or `async`, whose every call is recorded."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from glassbox import restorers
from glassbox.call import BaseCall, Call, ModelCall, Safeguards
from glassbox.pins import Model, Tool
from glassbox.run import Run, current_run

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# Takes the positional and the named arguments of one call.
PerCall: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], T]


class Decorator(Protocol):
    """Gives back a function of the same type."""

    def __call__(self, function: F, /) -> F: ...


def tool(
    tool: Tool,
    *,
    safeguards: Callable[..., Safeguards] | None = None,
    arguments: Callable[..., object] | None = None,
) -> Decorator:
    """Makes each call of a function a tool call of the current run. Outside a run it is refused.

    `safeguards` and `arguments` are given the function's arguments. By default all of them are
    digested but a method's `self`; `arguments` can leave out such things as connections.

    In a replay the function is not called, and its recorded result is restored by its annotation.
    """

    def decorate(function: F) -> F:
        recorded = recorded_arguments(function, arguments)

        def start(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
            given = safeguards(*args, **kwargs) if safeguards else None
            return Call(current_run(), tool, recorded(args, kwargs), given)

        return _as_call(function, start)

    return decorate


def model(model: Model, *, prompt: Callable[..., object] | None = None) -> Decorator:
    """Makes each call of a function a model call of the current run, as `tool` does for a tool.

    `prompt` is given the function's arguments. By default all of them are the prompt.
    """

    def decorate(function: F) -> F:
        recorded = recorded_arguments(function, prompt)
        return _as_call(function, lambda *given: ModelCall(current_run(), model, recorded(*given)))

    return decorate


def recorded_arguments(
    function: Callable[..., object], choose: Callable[..., object] | None
) -> PerCall[object]:
    if choose:
        return lambda args, kwargs: choose(*args, **kwargs)
    first = int(restorers.is_method(function))
    return lambda args, kwargs: {"args": args[first:], "kwargs": kwargs}


def as_run(function: F, start: PerCall[Run]) -> F:
    def finish(run: Run, output: T) -> T:
        if not run.decided:
            run.finish(output)
        return output

    def plain(*args: Any, **kwargs: Any) -> Any:
        with start(args, kwargs) as run:
            return finish(run, function(*args, **kwargs))

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with start(args, kwargs) as run:
            return finish(run, await function(*args, **kwargs))

    return _in_place_of(function, plain, awaited)


def _as_call(function: F, start: PerCall[BaseCall]) -> F:
    restorer = restorers.of_result(function)

    def plain(*args: Any, **kwargs: Any) -> Any:
        with start(args, kwargs) as call:
            if call.replayed:
                return call.recorded(restorer)
            return call.finish(function(*args, **kwargs), restorer)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with start(args, kwargs) as call:
            if call.replayed:
                return call.recorded(restorer)
            return call.finish(await function(*args, **kwargs), restorer)

    return _in_place_of(function, plain, awaited)


def _in_place_of(function: F, plain: Callable[..., Any], awaited: Callable[..., Any]) -> F:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(
            "a generator does its work after it returns: consume it inside `with` instead"
        )
    return cast(F, wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain))
