"""Makes one decision again, in the replay image: python -m glassbox.replay MODULE:FUNCTION

It reads a request on standard input, calls the function with the run's input, and prints the run's
new output. Tools, models and reads are answered from the request.
"""

import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NoReturn

from glassbox import answers, restorers
from glassbox.answers import MISFIT, PROTOCOL, Answers, stop
from glassbox.canonical import Json

USAGE = 64


def main(arguments: list[str]) -> NoReturn:
    if len(arguments) != 1 or ":" not in arguments[0]:
        stop(USAGE, "usage: python -m glassbox.replay MODULE:FUNCTION <request.json")
    # By descriptor, so that what C libraries and child processes print is kept out as well.
    result = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # For an SDK that the agent sets up itself.
    os.environ["OTEL_SDK_DISABLED"] = "true"

    request = answers.current = _read_request()
    try:
        _call(resolve_name(arguments[0]), request.input)
    except BaseException:
        traceback.print_exc()
        _leave(1)
    with result:
        json.dump(request.output(), result)
        result.write("\n")
    _leave(0)


def _read_request() -> Answers:
    try:
        return Answers(json.loads(sys.stdin.buffer.read()))
    except (AttributeError, LookupError, TypeError, ValueError):
        stop(MISFIT, f"standard input is not a {PROTOCOL} request")


def _call(function: Callable[..., Any], input: Json) -> None:
    match input:
        case {"args": list(), "kwargs": dict(), **rest} if not rest:
            given: Json = input
        case _:
            given = {"args": [input], "kwargs": {}}
    arguments = answers.restored(given, restorers.of_arguments(function), "the input")
    outcome = function(*arguments["args"], **arguments["kwargs"])
    if inspect.iscoroutine(outcome):
        import asyncio

        asyncio.run(outcome)


def _leave(status: int) -> NoReturn:
    """Without waiting for the agent's threads, or for exporters that have no network."""
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    main(sys.argv[1:])
