"""usage: python agent_langchain_py1.py URL CONNECTIONS   Prints the tools and the sum that each connection got."""

import asyncio
import sys

from langchain_mcp_adapters.client import MultiServerMCPClient


async def main(url: str, connections: str) -> None:
    for _ in range(int(connections)):
        client = MultiServerMCPClient({"calc": {"transport": "streamable_http", "url": url}})
        tools = {tool.name: tool for tool in await client.get_tools()}
        content = await tools["add"].ainvoke({"a": 2, "b": 3})
        print(",".join(sorted(tools)), content[0]["text"])


asyncio.run(main(*sys.argv[1:]))
