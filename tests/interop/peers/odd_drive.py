"""Takes one client through the cases in a plan file, and prints for each what a model would be given."""

import asyncio
import base64
import json
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, NamedTuple


class Tool(NamedTuple):
    name: str
    description: str | None
    schema: Any
    call: Callable[[dict[str, Any]], Awaitable[Any]]


Connect = Callable[[str], AbstractAsyncContextManager[list[Tool]]]


async def play(connect: Connect, key: str, url: str, arguments: dict[str, Any]) -> dict[str, Any]:
    seen: dict[str, Any] = {"key": key, "tools": []}
    try:
        async with connect(url) as tools:
            seen["tools"] = [{"name": t.name, "description": t.description, "inputSchema": t.schema} for t in tools]
            for tool in tools:
                if "ODD-" in (tool.description or ""):
                    seen["result"] = await tool.call(arguments)
    except Exception as error:
        seen["error"] = repr(error)
    return seen


def spell(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def drive(connect: Connect) -> None:
    for case in json.loads(Path(sys.argv[1]).read_text()):
        print(json.dumps(asyncio.run(play(connect, **case)), default=spell), flush=True)
