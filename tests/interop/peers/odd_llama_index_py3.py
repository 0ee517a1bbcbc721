"""usage: python odd_llama_index_py3.py PLAN"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from llama_index.core.tools import FunctionTool
from llama_index.tools.mcp import BasicMCPClient, McpToolSpec

from odd_drive import Tool, drive


async def call(tool: FunctionTool, arguments: dict[str, Any]) -> str:
    return (await tool.acall(**arguments)).content


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    tools = [(tool, tool.metadata) for tool in await McpToolSpec(BasicMCPClient(url)).to_tool_list_async()]
    yield [Tool(meta.name, meta.description, meta.get_parameters_dict(), partial(call, tool)) for tool, meta in tools]


drive(connect)
