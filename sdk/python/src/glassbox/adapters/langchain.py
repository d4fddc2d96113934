"""LangChain and LangGraph.

Give the middleware to `create_agent(middleware=[...])`, last in the list so that it sees each call
as it is made. In your own graph, give its `wrap_tool_call` and `awrap_tool_call` to `ToolNode`, and
decorate the function that asks the model with `glassbox.model(…, prompt=prompt_of)`.
"""

import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from glassbox.adapters import NO_SUCH_TOOL, TOOL_ERROR, Declarations
from glassbox.call import Call, ModelCall
from glassbox.errors import PolicyViolationError, UnrestorableError
from glassbox.restore import restore
from glassbox.restorers import Restorer

ToolResult: TypeAlias = ToolMessage | Command[Any]

# What a model is sent of a message. Its id, for one, is made up anew in every run.
_SENT = ("type", "role", "name", "content", "tool_calls", "tool_call_id", "additional_kwargs")


class GlassBoxMiddleware(AgentMiddleware[Any, Any, Any]):
    """Records and replays tool and model calls. A blocked call is a tool error to the model."""

    def __init__(self, declarations: Declarations) -> None:
        super().__init__()
        self._declarations = declarations

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        try:
            with self._call(request) as call:
                if call.replayed:
                    return _reply(request, call.recorded(_content))
                return _settled(call, handler(request))
        except PolicyViolationError as refusal:
            return _reply(request, str(refusal), status="error")

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        try:
            with self._call(request) as call:
                if call.replayed:
                    return _reply(request, call.recorded(_content))
                return _settled(call, await handler(request))
        except PolicyViolationError as refusal:
            return _reply(request, str(refusal), status="error")

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._chat(request) as chat:
            restorer = _response_to(request)
            response: ModelResponse[Any] = (
                chat.recorded(restorer)
                if chat.replayed
                else chat.finish(handler(request), restorer)
            )
            return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        with self._chat(request) as chat:
            restorer = _response_to(request)
            response: ModelResponse[Any] = (
                chat.recorded(restorer)
                if chat.replayed
                else chat.finish(await handler(request), restorer)
            )
            return response

    def _call(self, request: ToolCallRequest) -> Call:
        name = request.tool.name if request.tool else NO_SUCH_TOOL
        return self._declarations.call(name, request.tool_call["args"])

    def _chat(self, request: ModelRequest[Any]) -> ModelCall:
        # Providers keep the name in different fields, and this is where LangChain unifies them.
        name = request.model._get_ls_params().get("ls_model_name")
        system = [request.system_message] if request.system_message else []
        prompt = {
            "messages": prompt_of([*system, *request.messages]),
            "tools": [
                it if isinstance(it, dict) else [it.name, it.description] for it in request.tools
            ],
            "tool_choice": request.tool_choice,
            "settings": request.model_settings,
        }
        return self._declarations.chat(name or type(request.model).__name__, prompt)


def prompt_of(messages: Iterable[BaseMessage]) -> object:
    """What a model is told by these messages, which is the same in a run and in its replay."""
    return [{key: getattr(it, key) for key in _SENT if hasattr(it, key)} for it in messages]


def _response_to(request: ModelRequest[Any]) -> Restorer:
    schema = getattr(request.response_format, "schema", None)
    structure = Any if schema is None or isinstance(schema, dict) else schema | None

    def restore_response(value: Any) -> ModelResponse[Any]:
        parts = restore(value, dict)
        return ModelResponse(
            restore(parts.get("result"), list[AIMessage | ToolMessage]),
            restore(parts.get("structured_response"), structure),
        )

    return restore_response


def _settled(call: Call, result: ToolResult) -> ToolResult:
    if not isinstance(result, ToolMessage):
        call.finish(result, _more_than_content)
    elif result.status == "error":
        call.fail(TOOL_ERROR)
    else:
        call.finish(result.content, _content if result.artifact is None else _more_than_content)
    return result


def _content(value: Any) -> Any:
    """A correction may be what the tool's function returns, which LangChain gives on as JSON."""
    is_blocks = isinstance(value, list) and all(
        isinstance(it, dict) and "type" in it for it in value
    )
    return value if isinstance(value, str) or is_blocks else json.dumps(value, ensure_ascii=False)


def _more_than_content(value: Any) -> Any:
    raise UnrestorableError("a Command or an artifact cannot be replayed")


def _reply(request: ToolCallRequest, content: Any, status: str = "success") -> ToolMessage:
    call = request.tool_call
    return ToolMessage(content, tool_call_id=call["id"], name=call["name"], status=status)
