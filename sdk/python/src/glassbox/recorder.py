"""Where spans, events and values go."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from opentelemetry import trace

from glassbox import answers, profile, restorers
from glassbox.decorators import Decorator, F, as_run, recorded_arguments
from glassbox.digests import Digester
from glassbox.events import Sink, Sinks
from glassbox.normal_form import normal_form
from glassbox.pins import Agent
from glassbox.restorers import Restorer
from glassbox.run import Run
from glassbox.s3 import S3Store
from glassbox.store import DirectoryStore, ValueStore


class Recorder:
    """Starts runs. Make one for the application.

    In a replay it has the request's key, and neither exports nor stores anything.

    Args:
        provider: The OpenTelemetry SDK to record through; by default the global one.
        key: A secret of at least 16 bytes in UTF-8, which makes the digests of values unguessable.
        store: Where to keep inputs, evidence, results and outputs; by default nowhere.
        sinks: Functions that are given each runtime event.
    """

    def __init__(
        self,
        provider: trace.TracerProvider | None = None,
        *,
        key: str | None = None,
        store: ValueStore | None = None,
        sinks: Iterable[Sink] = (),
    ) -> None:
        self.answers = answers.current
        if self.answers:
            self.digester = self.answers.digester
            provider, store, sinks = trace.NoOpTracerProvider(), None, ()
        elif isinstance(key, bytes):
            raise TypeError("a digest key is text, since GlassBox is given it as text too")
        else:
            self.digester = Digester(None if key is None else key.encode())
        self.tracer = trace.get_tracer("glassbox", None, provider, profile.SCHEMA_URL)
        self.sinks = Sinks(sinks)
        self._store = store

    @classmethod
    def from_environment(
        cls, provider: trace.TracerProvider | None = None, *, sinks: Iterable[Sink] = ()
    ) -> Self:
        """Takes `GLASSBOX_VALUE_STORE` and `GLASSBOX_VALUE_DIGEST_KEY`, as GlassBox itself does."""
        store: ValueStore | None = None
        if place := os.environ.get("GLASSBOX_VALUE_STORE"):
            store = S3Store(place) if "://" in place else DirectoryStore(place)
        key = os.environ.get("GLASSBOX_VALUE_DIGEST_KEY")
        return cls(provider, key=key, store=store, sinks=sinks)

    def run(self, agent: Agent, input: object, *, run_id: str | None = None) -> Run:
        """A run, to be entered with `with` or `async with`. Within another run, it is its child.

        `run_id` must name this decision alone; by default it is random. Keep data that may later
        be corrected out of `input`, and read it in the run: a replay gets the input unchanged.
        """
        return Run(self, agent, input, run_id)

    def agent(
        self,
        agent: Agent,
        *,
        run_id: Callable[..., str] | None = None,
        input: Callable[..., object] | None = None,
    ) -> Decorator:
        """Makes each call of a function, plain or `async`, a run whose output is what it returns.

        `run_id` and `input` are given the function's arguments. By default all are the input.
        """

        def decorate(function: F) -> F:
            recorded = recorded_arguments(function, input)
            restorer = None if input else restorers.of_arguments(function)

            def start(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Run:
                name = run_id(*args, **kwargs) if run_id else None
                return Run(self, agent, recorded(args, kwargs), name, restorer)

            return as_run(function, start)

        return decorate

    def keep(self, value: object, restorer: Restorer | None = None) -> str:
        """Digests a value, and stores it if there is a store and `restorer` would give it back."""
        if self._store is None:
            return self.digester.digest(value)
        normal = normal_form(value)
        digest = self.digester.digest_json(normal)
        if restorer:
            restorers.check(value, normal, restorer)
        self._store.put(digest, normal)
        return digest
