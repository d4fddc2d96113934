"""The official MCP client: lists a server's tools, and makes the calls on standard input.

Its arguments are a URL, or else a command to speak to on standard input and output.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


def server(first, *rest):
    if not first.startswith("http"):
        return StdioServerParameters(command=first, args=list(rest), env=dict(os.environ))
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    return streamable_http_client(first, http_client=create_mcp_http_client(headers))


async def main():
    async with Client(server(*sys.argv[1:]), mode=os.environ["MODE"]) as client:
        tools = (await client.list_tools()).tools
        results = [await client.call_tool(*call) for call in json.load(sys.stdin)]
    dumped = [[it.model_dump(mode="json", by_alias=True) for it in its] for its in (tools, results)]
    print(json.dumps(dumped))


asyncio.run(main())
