"""usage: python release_server_py2.py PORT RELEASE [PATH]   (FastMCP)

In both releases one tool fails without a word. Release 1 has a second such tool, which release 2 mends.
Release 2 adds a tool, puts an address into a result, and crashes on most orders.
"""

import sys

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

port, release, *path = sys.argv[1:]
server = FastMCP("shop", version=f"{release}.0.0")


@server.tool
def track_order(number: int) -> str:
    """Says where an order is."""
    order = {"depot": "north"} if release == "2" and number > 0 else {"warehouse_id": "north"}
    contact = " Ask ann@example.test." if release == "2" else ""
    return f"Order {number} is in the {order['warehouse_id']} warehouse.{contact}"


@server.tool
def find_coupon(number: int) -> str:
    """Finds the coupon of an order."""
    if number == 1:
        raise ToolError("")
    return "There is none."


@server.tool
def check_stock(number: int) -> str:
    """Says how many of an article are in stock."""
    if number == 1 and release == "1":
        raise ToolError("")
    return f"{number * 3} are in stock."


if release == "2":

    @server.tool
    def rate_order(number: int) -> str:
        """Says how an order was rated."""
        return f"Order {number} has five stars."


server.run(
    "http", host="127.0.0.1", port=int(port), path=(path or ["/mcp"])[0], show_banner=False, log_level="critical"
)
