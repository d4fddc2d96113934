"""with_langchain.py invoke|ainvoke|graph: the shop's script, through the LangChain adapter."""

import asyncio
import sys

import shop
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from scripted import Scripted

from glassbox.adapters.langchain import GlassBoxMiddleware


def audit(note: str) -> dict:
    """Fails in the way that LangChain passes on to the model."""
    raise ToolException(note)


middleware = GlassBoxMiddleware(shop.declarations())
model = Scripted(calls=shop.CALLS, answer=shop.RAW)
tools = [shop.read_total, shop.refund, StructuredTool.from_function(audit, handle_tool_error=True)]


def own_graph():
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools, wrap_tool_call=middleware.wrap_tool_call))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile()


mode, question = sys.argv[1], {"messages": [shop.RAW]}
agent = own_graph() if mode == "graph" else create_agent(model, tools, middleware=[middleware])
with shop.recorder().run(shop.AGENT, shop.RAW) as run:
    state = asyncio.run(agent.ainvoke(question)) if mode == "ainvoke" else agent.invoke(question)
    run.finish(state["messages"][-1].content)
print(shop.refunded, state["messages"][4].content)
