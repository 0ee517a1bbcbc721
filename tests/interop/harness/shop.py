"""A deployment to stage incidents on: the proxy, then nginx, then FastMCP, with SDK clients as its users."""

import json
from urllib.request import Request

from common import web
from common.processes import Processes, free_port
from harness.gateways import round_robin
from harness.lookout import Lookout
from harness.peers import Client, Era, Server

SERVER = Server("shop", Era.BOTH, "shop_server_py2.py")
TYPESCRIPT = Client("shop-ts1", Era.LEGACY, "shop-client.mjs")
PYTHON = Client("shop-py2", Era.BOTH, "shop_client_py2.py")

# FastMCP limits no caller's rate, and its operator has said that the rate of these clients is fine.
_CONFIG = "[rules.burst-unthrottled]\ncount = 500"


class Shop:
    """Starts at once. `nginx` holds further directives for its location."""

    def __init__(self, processes: Processes, *, replicas: int = 1, nginx: str = "", oauth: bool = False) -> None:
        self._processes, self._ports = processes, [free_port() for _ in range(replicas)]
        public_port = free_port()
        origin = f"http://127.0.0.1:{public_port}"
        arguments = [origin] if oauth else []
        servers = [processes.start("shop", SERVER.command(port, *arguments)) for port in self._ports]
        gateway = round_robin(processes, [f"http://127.0.0.1:{port}/mcp" for port in self._ports], nginx)
        self.lookout = Lookout(processes, gateway, "--public-url", f"{origin}/mcp", config=_CONFIG, port=public_port)
        for server, port in zip(servers, self._ports, strict=True):
            server.wait_for_port(port)

    def start_fault(self, fault: str) -> None:
        """Tells the servers directly, so that the proxy learns of it only from its effects."""
        for port in self._ports:
            assert web.send(Request(f"http://127.0.0.1:{port}/break/{fault}", method="POST")).status == 204

    def visit(self, client: Client, name: str, *, connections: int = 1, calls: int = 1) -> dict[str, int]:
        """Counts `refused` connections, and `answered` and `failed` calls. Each tool is called `calls` times."""
        command = client.command(self.lookout.url, name, connections, calls)
        outcomes: dict[str, int] = json.loads(self._processes.start(name, command).output())
        return outcomes
