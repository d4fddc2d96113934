"""A LangChain chat model that asks for the given tool calls, one at a time, and then answers."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Scripted(BaseChatModel):
    model: str = "scripted"
    calls: list
    answer: str

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        turn = sum(message.type == "tool" for message in messages)
        reply = AIMessage(self.answer)
        if turn < len(self.calls):
            name, arguments = self.calls[turn]
            reply = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"c{turn}"}])
        return ChatResult(generations=[ChatGeneration(message=reply)])
