"""Where spans, events and values go."""

from collections.abc import Callable, Iterable

from opentelemetry import trace

from glassbox import profile
from glassbox.decorators import Decorator, Invocation, recording
from glassbox.digests import Digester
from glassbox.events import Sink, Sinks
from glassbox.normal_form import normal_form
from glassbox.pins import Agent
from glassbox.run import Run
from glassbox.store import ValueStore


class Recorder:
    """Starts runs. Make one for the application.

    Args:
        provider: The OpenTelemetry SDK to record through; by default the global one.
        key: A secret of at least 16 bytes, which makes the digests of values unguessable.
        store: Where to keep inputs, evidence, tool results and outputs; by default nowhere.
        sinks: Functions that are given each runtime event.
    """

    def __init__(
        self,
        provider: trace.TracerProvider | None = None,
        *,
        key: bytes | None = None,
        store: ValueStore | None = None,
        sinks: Iterable[Sink] = (),
    ) -> None:
        self.tracer = trace.get_tracer("glassbox", None, provider, profile.SCHEMA_URL)
        self.digester = Digester(key)
        self.sinks = Sinks(sinks)
        self._store = store

    def run(self, agent: Agent, input: object, *, run_id: str | None = None) -> Run:
        """A run, to be entered with `with` or `async with`. Within another run, it is its child.

        `run_id` must name this decision alone; by default it is random. Keep data that may later
        be corrected out of `input`, and observe it as evidence: a replay gets the input unchanged.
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

        def start(invocation: Invocation) -> Run:
            name = invocation.apply(run_id) if run_id else None
            return self.run(agent, invocation.recorded(input), run_id=name)

        def finish(run: Run, output: object) -> None:
            if not run.decided:
                run.finish(output)

        return recording(start, finish)

    def keep(self, value: object) -> str:
        """Digests a value, and stores it if there is a store."""
        normal = normal_form(value)
        digest = self.digester.digest_json(normal)
        if self._store is not None:
            self._store.put(digest, normal)
        return digest
