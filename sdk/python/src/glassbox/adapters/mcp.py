"""The Model Context Protocol, on the client's side.

Give the middleware to `Client(middleware=[...])`. A server's own hints about its tools are not
trusted: effects are what the application declares. A tool keeps the name that its server gives
it, by which the receiver knows the server's own span for the same call.
"""

from collections.abc import Callable
from typing import Any

from mcp.client import MCPMessage, SendNext
from opentelemetry import propagate

from glassbox import restorers
from glassbox.adapters import TOOL_ERROR, Declarations
from glassbox.evidence import Evidence
from glassbox.scope import current_scope

_RESULT = restorers.of_type(dict[str, Any])


class GlassBoxMiddleware:
    """Records tool calls and reads of resources. A call that is blocked raises, and is not sent.

    `resources` says what a resource's URI stands for. By default it is outside the catalog.
    """

    def __init__(
        self,
        server: str,
        declarations: Declarations,
        resources: Callable[[str], Evidence] = lambda _: Evidence.uncatalogued("mcp_resource"),
    ) -> None:
        self._server = server
        self._declarations = declarations
        self._resources = resources

    async def __call__(self, message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        match message.method:
            case "tools/call":
                return await self._call_tool(message, call_next)
            case "resources/read":
                scope = current_scope()
                result = await call_next(message)
                scope.observe(self._resources(message.params["uri"]), result.get("contents"))
                return result
            case _:
                return await call_next(message)

    async def _call_tool(self, message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        name, arguments = message.params["name"], message.params.get("arguments") or {}
        recorded = {"server": self._server, "arguments": arguments}
        with self._declarations.call(name, arguments, recorded) as call:
            if call.replayed:
                return dict(call.recorded(_RESULT))
            # So that what the server records, such as its queries, belongs to this call.
            trace_context: dict[str, str] = {}
            propagate.inject(trace_context)
            result = await call_next(message.with_meta(trace_context))
            if result.get("isError"):
                call.fail(TOOL_ERROR)
            else:
                call.finish({key: item for key, item in result.items() if key != "_meta"}, _RESULT)
            return result
