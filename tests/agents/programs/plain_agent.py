"""An ordinary LangChain agent."""

from langchain.agents import create_agent
from my_app import RAW, issue_refund, model, read_order

create_agent(model, [read_order, issue_refund], name="support_agent").invoke({"messages": [RAW]})
