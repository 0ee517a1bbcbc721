"""usage: python odd_openai_py2.py PLAN"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from agents import FunctionTool
from agents.mcp import MCPServerStreamableHttp, MCPUtil
from agents.tool_context import ToolContext

from odd_drive import Tool, drive


async def call(tool: FunctionTool, arguments: dict[str, Any]) -> Any:
    text = json.dumps(arguments)
    return await tool.on_invoke_tool(
        ToolContext(None, tool_name=tool.name, tool_call_id="1", tool_arguments=text), text
    )


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[list[Tool]]:
    # The default of five seconds is too short for a busy machine.
    async with MCPServerStreamableHttp({"url": url, "timeout": 100}, client_session_timeout_seconds=100) as server:
        convert = partial(MCPUtil.to_function_tool, convert_schemas_to_strict=False, failure_error_function=None)
        tools = [convert(tool, server) for tool in await server.list_tools()]
        yield [Tool(t.name, t.description, t.params_json_schema, partial(call, t)) for t in tools]


drive(connect)
