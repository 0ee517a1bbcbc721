"""usage: python odd_sdk_py2.py PLAN"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from mcp import Client

from odd_drive import Tool, drive


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    async with Client(url) as client:
        page = await client.list_tools()
        tools = page.tools
        while page.next_cursor is not None:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        yield [Tool(t.name, t.description, t.input_schema, partial(client.call_tool, t.name)) for t in tools]


drive(connect)
