"""Google's Agent Development Kit.

Give the plugin to `App(plugins=[...])`, first in the list: a plugin that answers a callback hides
it from those after it.
"""

from typing import Any
from weakref import WeakValueDictionary

from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from glassbox.adapters import NO_SUCH_TOOL, TOOL_ERROR, Declarations
from glassbox.call import Call, ModelCall
from glassbox.errors import PolicyViolationError


class GlassBoxPlugin(BasePlugin):
    """Records tool and model calls. A call that is blocked is a tool error to the model."""

    def __init__(self, declarations: Declarations) -> None:
        super().__init__(name="glassbox")
        self._declarations = declarations
        # Weak, because a closing callback may never come. The call then ends with its run.
        self._calls = WeakValueDictionary[ToolContext, Call]()
        self._chats = WeakValueDictionary[tuple[str, str], ModelCall]()

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        # ADK stands a bare BaseTool in for one that the model made up.
        name = NO_SUCH_TOOL if type(tool) is BaseTool else tool.name
        try:
            self._calls[tool_context] = self._declarations.call(name, tool_args).__enter__()
        except PolicyViolationError as refusal:
            return {"error": str(refusal)}
        return None

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> None:
        if call := self._calls.pop(tool_context, None):
            # How ADK's function tools, and its MCP tools, report an error.
            if isinstance(result, dict) and (result.get("error") or result.get("isError")):
                call.fail(TOOL_ERROR)
            else:
                call.finish(result)
            call.__exit__(None, None, None)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> None:
        if call := self._calls.pop(tool_context, None):
            call.__exit__(type(error), error, None)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        chat = self._declarations.chat(llm_request.model or "unknown")
        chat.begin()
        self._chats[_speaker(callback_context)] = chat

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        if not llm_response.partial and (chat := self._chats.pop(_speaker(callback_context), None)):
            chat.end()

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        if chat := self._chats.pop(_speaker(callback_context), None):
            chat.end(error)


def _speaker(context: CallbackContext) -> tuple[str, str]:
    return context.invocation_id, context.agent_name
