"""usage: python odd_fastmcp_py2.py PLAN"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastmcp import Client

from odd_drive import Tool, drive


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    async with Client(url) as client:
        call = partial(client.call_tool, raise_on_error=False)
        yield [Tool(t.name, t.description, t.input_schema, partial(call, t.name)) for t in await client.list_tools()]


drive(connect)
