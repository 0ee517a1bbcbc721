"""usage: python client_py1.py URL [sse]   (mcp 1.x)"""

import sys

import anyio
from mcp import ClientSession
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from drive import drive


async def main(url, mode=None):
    connect = sse_client if mode == "sse" else streamable_http_client
    async with connect(url) as (read, write, *_), ClientSession(read, write) as session:
        await drive(session, (await session.initialize()).protocolVersion)
    print("close ok")


anyio.run(main, *sys.argv[1:])
