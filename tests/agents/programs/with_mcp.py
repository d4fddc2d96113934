"""The shop's script, through the MCP adapter, against a server in a process of its own."""

import asyncio
import os
import sys

import shop
from mcp import Client, StdioServerParameters
from mcp.server import MCPServer

from glassbox import Evidence, PolicyViolationError
from glassbox.adapters.mcp import GlassBoxMiddleware


def serve():
    shop.recorder()
    server = MCPServer("shop")
    server.tool()(shop.refund)
    server.tool()(shop.audit)

    @server.tool()
    def read_total(order: int, note: str) -> str:
        return shop.RAW

    @server.resource("shop://refunded")
    def refunded() -> str:
        return str(shop.refunded)

    server.run()


async def answer():
    total = Evidence.field(shop.ORDERS, "total", complete=True)
    middleware = GlassBoxMiddleware("shop", shop.declarations(), lambda uri: total)
    server = StdioServerParameters(command=sys.executable, args=[__file__, "serve"], env=os.environ)
    recorder, refusals = shop.recorder(), []
    async with (
        Client(server, middleware=[middleware]) as client,
        recorder.run(shop.AGENT, shop.RAW) as run,
    ):
        for name, arguments in shop.CALLS:
            try:
                await client.call_tool(name, arguments)
            except PolicyViolationError as refusal:
                refusals.append(refusal)
        print((await client.read_resource("shop://refunded")).contents[0].text, *refusals)
        run.finish(shop.RAW)


if sys.argv[1:] == ["serve"]:
    serve()
else:
    asyncio.run(answer())
