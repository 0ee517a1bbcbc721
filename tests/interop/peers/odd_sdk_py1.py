"""usage: python odd_sdk_py1.py PLAN"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from odd_drive import Tool, drive


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as session:
        await session.initialize()
        page = await session.list_tools()
        tools = page.tools
        while page.nextCursor is not None:
            page = await session.list_tools(page.nextCursor)
            tools += page.tools
        yield [Tool(t.name, t.description, t.inputSchema, partial(session.call_tool, t.name)) for t in tools]


drive(connect)
