"""usage: python server_py2.py PORT [json] [stateless] | stdio   (mcp 2.x, both eras)"""

import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from calc_tools import add_tools

server = MCPServer("calc", log_level="WARNING")
add_tools(server, Context, ToolError)
if sys.argv[1] == "stdio":
    server.run()
else:
    server.run(
        "streamable-http",
        host="127.0.0.1",
        port=int(sys.argv[1]),
        json_response="json" in sys.argv[2:],
        stateless_http="stateless" in sys.argv[2:],
    )
