"""Two releases of one FastMCP server, and the integration test that a team would run against them."""

from common.processes import Processes, free_port
from harness.peers import Era, Server
from harness.shop import TYPESCRIPT

_SERVER = Server("release", Era.BOTH, "release_server_py2.py")
# One connection, on which each tool is called with the numbers below 8.
INTEGRATION_TEST = TYPESCRIPT.command("$MCP_URL", "integration-test", 1, 8)


def start_releases(processes: Processes, *wanted: tuple[int, str]) -> list[int]:
    """Each is a release's number and its endpoint's path. Returns their ports."""
    ports = [free_port() for _ in wanted]
    servers = [processes.start("shop", _SERVER.command(port, *one)) for port, one in zip(ports, wanted, strict=True)]
    for server, port in zip(servers, ports, strict=True):
        server.wait_for_port(port)
    return ports
