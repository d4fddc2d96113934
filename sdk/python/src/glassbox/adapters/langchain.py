"""LangChain and LangGraph.

Give the middleware to `create_agent(middleware=[...])`, last in the list so that it sees each call
as it is made. In your own graph, give its `wrap_tool_call` and `awrap_tool_call` to `ToolNode`.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from glassbox.adapters import NO_SUCH_TOOL, TOOL_ERROR, Declarations
from glassbox.call import Call, ModelCall
from glassbox.errors import PolicyViolationError

ToolResult: TypeAlias = ToolMessage | Command[Any]


class GlassBoxMiddleware(AgentMiddleware[Any, Any, Any]):
    """Records tool and model calls. A call that is blocked is a tool error to the model."""

    def __init__(self, declarations: Declarations) -> None:
        super().__init__()
        self._declarations = declarations

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        try:
            with self._call(request) as call:
                return _settled(call, handler(request))
        except PolicyViolationError as refusal:
            return _refused(request, refusal)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        try:
            with self._call(request) as call:
                return _settled(call, await handler(request))
        except PolicyViolationError as refusal:
            return _refused(request, refusal)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._chat(request):
            return handler(request)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        with self._chat(request):
            return await handler(request)

    def _call(self, request: ToolCallRequest) -> Call:
        name = request.tool.name if request.tool else NO_SUCH_TOOL
        return self._declarations.call(name, request.tool_call["args"])

    def _chat(self, request: ModelRequest[Any]) -> ModelCall:
        # Providers keep the name in different fields, and this is where LangChain unifies them.
        name = request.model._get_ls_params().get("ls_model_name")
        return self._declarations.chat(name or type(request.model).__name__)


def _settled(call: Call, result: ToolResult) -> ToolResult:
    if not isinstance(result, ToolMessage):
        call.finish(result)
    elif result.status == "error":
        call.fail(TOOL_ERROR)
    else:
        call.finish(result.content)
    return result


def _refused(request: ToolCallRequest, refusal: PolicyViolationError) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(refusal), tool_call_id=call["id"], name=call["name"], status="error")
