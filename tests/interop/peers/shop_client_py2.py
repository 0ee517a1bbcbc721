"""usage: python shop_client_py2.py URL NAME CONNECTIONS CALLS   (mcp 2.x)

Connects several times, and each time calls both tools of the shop with the numbers below CALLS.
Prints how its connections and calls ended, as JSON.
"""

import json
import sys
import traceback
from collections import Counter

import anyio
from mcp import Client
from mcp.types import Implementation


async def main(url: str, name: str, connections: str, calls: str) -> None:
    outcomes: Counter[str] = Counter()
    for _ in range(int(connections)):
        try:
            async with Client(url, client_info=Implementation(name=name, version="1.0.0")) as client:
                for tool in (await client.list_tools()).tools:
                    for number in range(int(calls)):
                        result = await client.call_tool(tool.name, {"number": number})
                        outcomes["failed" if result.is_error else "answered"] += 1
        except Exception:
            traceback.print_exc()
            outcomes["refused"] += 1
    print(json.dumps(outcomes))


anyio.run(main, *sys.argv[1:])
