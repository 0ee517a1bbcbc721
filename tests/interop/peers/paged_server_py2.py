"""usage: python paged_server_py2.py PORT [stateless]   (FastMCP, which lists the calc tools two to a page)"""

import sys

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError

from calc_tools import add_tools

server = FastMCP("calc", list_page_size=2)
add_tools(server, Context, ToolError)
server.run(
    "http",
    host="127.0.0.1",
    port=int(sys.argv[1]),
    stateless_http="stateless" in sys.argv[2:],
    show_banner=False,
    log_level="warning",
)
