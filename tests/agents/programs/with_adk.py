"""with_adk.py own|shared: the shop's script, through the adapter for Google's ADK."""

import asyncio
import sys

import shop
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

from glassbox.adapters.adk import GlassBoxPlugin


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        parts = [part for content in llm_request.contents for part in content.parts]
        turn, reply = sum(bool(part.function_response) for part in parts), Part(text=shop.RAW)
        if turn < len(shop.CALLS):
            reply = Part.from_function_call(name=shop.CALLS[turn][0], args=shop.CALLS[turn][1])
        yield LlmResponse(content=Content(role="model", parts=[reply]))


agent = LlmAgent(
    name="adk_agent",
    model=Scripted(model="scripted"),
    tools=[shop.read_total, shop.refund, shop.audit],
    on_tool_error_callback=lambda **_: {"error": "it failed"},
)
app = App(name="shop", root_agent=agent, plugins=[GlassBoxPlugin(shop.declarations())])


@shop.recorder(shared=sys.argv[1] == "shared").agent(shop.AGENT)
async def answer(question):
    events = await InMemoryRunner(app=app).run_debug(question, quiet=True)
    results = [result.response for event in events for result in event.get_function_responses()]
    print(shop.refunded, results[1])
    return events[-1].content.parts[0].text


asyncio.run(answer(shop.RAW))
