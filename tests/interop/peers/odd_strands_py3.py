"""usage: python odd_strands_py3.py PLAN"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from strands.tools.mcp import MCPClient

from odd_drive import Tool, drive


async def call(client: MCPClient, name: str, arguments: dict[str, Any]) -> Any:
    result = await client.call_tool_async("1", name, arguments)
    if result["status"] == "error" and not result.get("isError"):
        raise RuntimeError(result["content"])
    # The rest of the result stays with the program.
    return result["content"]


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    client = MCPClient(url=url, startup_timeout=100)
    try:
        specs = [tool.tool_spec for tool in await client.load_tools()]
        yield [Tool(s["name"], s["description"], s["inputSchema"], partial(call, client, s["name"])) for s in specs]
    finally:
        client.stop(None, None, None)


drive(connect)
