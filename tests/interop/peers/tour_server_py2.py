"""usage: python tour_server_py2.py PORT|stdio   (mcp 2.x, both eras): the features that the calc servers lack."""

import sys
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve
from mcp_types import Completion
from pydantic import BaseModel, Field

server = MCPServer("tour", log_level="WARNING")


class Name(BaseModel):
    name: str


def ask_name() -> Elicit[Name]:
    return Elicit("Who is this?", Name)


@server.tool()
def greet(caller: Annotated[Name, Resolve(ask_name)]) -> str:
    """Asks for a name and greets it."""
    return f"hello {caller.name}"


@server.tool()
def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Returns the region, which gateways can read from a header."""
    return region


@server.tool()
def picture() -> Image:
    """Returns 200 kB of image data."""
    return Image(data=bytes(range(256)) * 800, format="png")


@server.tool()
async def touch(ctx: Context) -> str:
    """Announces that the notes changed."""
    await ctx.notify_resource_updated("notes://all")
    return "touched"


@server.tool()
async def hang(ctx: Context) -> str:
    """Reports progress once and never ends."""
    await ctx.report_progress(1)
    await anyio.sleep_forever()


@server.resource("notes://all")
def notes() -> str:
    return "première note"


@server.resource("notes://by-topic/{topic}")
def note(topic: str) -> bytes:
    return topic.encode()


@server.prompt()
def review(language: str) -> str:
    """Asks for a code review."""
    return f"Review this {language} code."


@server.completion()
async def complete(ref, argument, context):
    return Completion(values=[f"{argument.value}ust"])


if sys.argv[1] == "stdio":
    server.run()
else:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
