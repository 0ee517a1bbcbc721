"""usage: python client_py1.py URL|COMMAND_JSON [sse]   (mcp 1.x)"""

import sys

import anyio
from mcp import ClientSession
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from drive import drive, url_or_command


async def main(target, mode=None):
    connect = stdio_client if target.startswith("{") else sse_client if mode == "sse" else streamable_http_client
    async with connect(url_or_command(target)) as (read, write, *_), ClientSession(read, write) as session:
        await drive(session, (await session.initialize()).protocolVersion)
    print("close ok")


anyio.run(main, *sys.argv[1:])
