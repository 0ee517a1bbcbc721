"""usage: python odd_langchain_py1.py PLAN"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from langchain_core.utils.function_calling import convert_to_openai_function
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools

from odd_drive import Tool, drive


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    async with MultiServerMCPClient({"odd": {"transport": "streamable_http", "url": url}}).session("odd") as session:
        tools = await load_mcp_tools(session)
        yield [Tool(t.name, t.description, convert_to_openai_function(t)["parameters"], t.ainvoke) for t in tools]


drive(connect)
