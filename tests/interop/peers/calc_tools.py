"""The calc tools, shared by both Python SDK generations."""

import sys

import anyio
from pydantic import BaseModel


class Stats(BaseModel):
    sum: float
    product: float


def add_tools(server, Context, ToolError):
    @server.tool()
    def add(a: int, b: int) -> int:
        """Adds two numbers."""
        return a + b

    @server.tool()
    def divide(a: float, b: float) -> float:
        """Divides a by b."""
        if b == 0:
            raise ToolError("division by zero")
        return a / b

    @server.tool()
    async def slow(ctx: Context, steps: int = 3, ms: int = 200) -> str:
        """Counts steps and reports progress."""
        try:
            for step in range(1, steps + 1):
                await ctx.report_progress(step, steps)
                await anyio.sleep(ms / 1000)
        except anyio.get_cancelled_exc_class():
            print("slow: cancelled", file=sys.stderr)
            raise
        return "done"

    @server.tool()
    def boom() -> str:
        """Throws an exception."""
        raise RuntimeError("boom")

    @server.tool()
    def stats(a: float, b: float) -> Stats:
        """Returns the sum and product of two numbers."""
        return Stats(sum=a + b, product=a * b)
