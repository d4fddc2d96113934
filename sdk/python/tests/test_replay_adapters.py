"""Replays through the adapters, on the real frameworks with scripted models."""

import asyncio
from decimal import Decimal

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from mcp import Client
from mcp.server import MCPServer
from pydantic import BaseModel
from stage import AGENT, AMOUNT, correct, last_request, output, recorder, refusal, world

import glassbox
from glassbox import Effect, Model, Tool
from glassbox.adapters import Declarations, langchain, mcp

declarations = Declarations([Tool("lookup", Effect.READ_ONLY)])
middleware = langchain.GlassBoxMiddleware(declarations)


class Discount(BaseModel):
    rate: Decimal


class Scripted(BaseChatModel):
    """Looks the order up, and then names a discount."""

    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        asked = messages[-1].type == "tool"
        name, arguments = ("Discount", {"rate": "0.5"}) if asked else ("lookup", {"order": 1})
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        calls = [{"name": name, "args": arguments, "id": name}]
        reply = AIMessage("", tool_calls=calls, usage_metadata=usage)
        return world(ChatResult(generations=[ChatGeneration(message=reply)]))


def lookup(order: int) -> dict:
    """Reads an order."""
    return world({"tier": "gold"})


def pricer(tool=lookup):
    return create_agent(
        Scripted(),
        [tool],
        system_prompt="Be generous.",
        response_format=ToolStrategy(Discount),
        middleware=[middleware],
    )


def priced(state):
    return str(state["structured_response"].rate * glassbox.read(AMOUNT, lambda: world(10)))


@recorder.agent(AGENT)
def price(question: str):
    return priced(pricer().invoke({"messages": [question]}))


@recorder.agent(AGENT)
async def aprice(question: str):
    return priced(await pricer().ainvoke({"messages": [question]}))


@glassbox.model(Model("scripted"), prompt=langchain.prompt_of)
def ask(messages) -> AIMessage:
    return Scripted().invoke(messages)


@recorder.agent(AGENT)
def own_graph(question: str):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [ask(state["messages"])]})
    graph.add_node("tools", ToolNode([lookup], wrap_tool_call=middleware.wrap_tool_call))
    graph.add_edge(START, "model").add_edge("model", "tools")
    return graph.compile().invoke({"messages": [question]})["messages"][-1].content


@recorder.agent(AGENT)
async def over_mcp():
    server = MCPServer("shop")
    server.tool()(lookup)
    async with Client(server, middleware=[mcp.GlassBoxMiddleware("shop", declarations)]) as client:
        return (await client.call_tool("lookup", {"order": 1})).content[0].text


@pytest.mark.parametrize("agent", [price, aprice])
def test_a_langchain_agent_decides_again_on_a_corrected_read(agent):
    live = agent("How much?")
    assert (live if agent is price else asyncio.run(live)) == "5.0"
    request = last_request()
    correct(request["evidence"][0], value=30)
    assert output(agent, request) == "15.0"


def test_a_corrected_result_that_the_model_would_see_has_no_answer():
    price("How much?")
    request = last_request()
    correct(request["calls"][1], result={"tier": "silver"})
    assert refusal(price, request) == (69, "this call of the model Scripted has no recorded answer")


def test_a_result_with_an_artifact_is_not_kept_for_a_replay(caplog):
    @tool("lookup", response_format="content_and_artifact")
    def with_artifact(order: int):
        """Reads an order."""
        return "gold", {"rows": 1}

    with recorder.run(AGENT, None):
        pricer(with_artifact).invoke({"messages": ["How much?"]})
    assert ["result" in call for call in last_request()["calls"]] == [True, False, True]
    assert "an artifact cannot be replayed" in caplog.text


def test_a_langgraph_graph_is_given_a_corrected_result_as_the_tool_would_give_it():
    assert own_graph("How much?") == '{"tier": "gold"}'
    request = last_request()
    correct(request["calls"][1], result={"tier": "silver"})
    assert output(own_graph, request) == '{"tier": "silver"}'


def test_an_mcp_call_is_answered_without_being_sent():
    live = asyncio.run(over_mcp())
    assert (output(over_mcp, last_request()), "gold" in live) == (live, True)
