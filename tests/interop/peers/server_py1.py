"""usage: python server_py1.py PORT [json] [stateless] [sse] | stdio   (mcp 1.x)"""

import sys

from mcp.server.fastmcp import Context, FastMCP
from mcp.server.fastmcp.exceptions import ToolError

from calc_tools import add_tools

server = FastMCP(
    "calc",
    host="127.0.0.1",
    log_level="WARNING",
    json_response="json" in sys.argv[2:],
    stateless_http="stateless" in sys.argv[2:],
)
add_tools(server, Context, ToolError)
if sys.argv[1] == "stdio":
    server.run()
else:
    server.settings.port = int(sys.argv[1])
    server.run("sse" if "sse" in sys.argv[2:] else "streamable-http")
