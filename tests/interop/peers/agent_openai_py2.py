"""usage: python agent_openai_py2.py URL CONNECTIONS   Prints the tools and the sum that each connection got."""

import asyncio
import sys

from agents.mcp import MCPServerStreamableHttp


async def main(url: str, connections: str) -> None:
    for _ in range(int(connections)):
        # The default of five seconds is too short for a busy machine.
        async with MCPServerStreamableHttp({"url": url, "timeout": 100}, client_session_timeout_seconds=100) as server:
            tools = await server.list_tools()
            result = await server.call_tool("add", {"a": 2, "b": 3})
            print(",".join(sorted(tool.name for tool in tools)), result.content[0].text)


asyncio.run(main(*sys.argv[1:]))
