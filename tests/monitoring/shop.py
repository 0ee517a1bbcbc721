"""A small server with faults that a test brings about one by one, and a proxy to put before it."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from common import web
from common.processes import Processes, free_port
from stack import lookout

HOSTILE = '</script><img src=x onerror="document.title=1"><b id=injected>&amp;'
ACCEPT = "application/json, text/event-stream"


class ShopServer(BaseHTTPRequestHandler):
    """Locks one client out. Its tool `stock` always crashes. The others find no unicorn, crash on a bomb and are slow
    to find a snail."""

    version = "1.9"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            self.send_response(202)
            return self.end_headers()
        is_locked_out = self.headers["User-Agent"] == "locked-out"
        result = self.result(request.get("params", {}))
        answer = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})
        self.send_response(403 if is_locked_out else 200)
        self.send_header("Content-Type", "text/plain" if is_locked_out else "application/json")
        self.end_headers()
        self.wfile.write((f"Plan expired {HOSTILE}" if is_locked_out else answer).encode())

    def result(self, params: dict[str, Any]) -> dict[str, Any]:
        if "clientInfo" in params:
            server = {"name": "store", "version": self.version}
            return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
        if "name" not in params:
            tool = {"description": "Asks the shop.", "inputSchema": {"type": "object"}}
            return {"tools": [tool | {"name": name} for name in ("lookup", "order", "export", "search", "stock")]}
        query = params["arguments"]["query"]
        if query.startswith("snail"):
            time.sleep(0.5)
        if params["name"] == "stock" or query.startswith("bomb"):
            return {"content": [{"type": "text", "text": f"KeyError: {HOSTILE}"}], "isError": True}
        is_missing = query == "unicorn"
        return {"content": [{"type": "text", "text": "No match" if is_missing else "3 books"}], "isError": is_missing}


class Proxy:
    def __init__(self, upstream: str, folder: Path) -> None:
        self.upstream, self.folder = upstream, folder
        self.listen, self.admin_port = f"127.0.0.1:{free_port()}", free_port()
        self.page = f"http://127.0.0.1:{self.admin_port}/"

    @contextmanager
    def running(self, *flags: str) -> Iterator[None]:
        with Processes(self.folder) as processes:
            addresses = f"--upstream={self.upstream}", f"--listen={self.listen}"
            self._process = lookout(processes, self.admin_port, "proxy", *addresses, *flags)
            yield

    def stop(self) -> None:
        """Gracefully, where leaving `running` would kill it."""
        self._process.stop()

    def send(
        self, method: str, params: dict[str, Any] | None = None, accept: str = ACCEPT, client: str = HOSTILE
    ) -> None:
        message = {"id": 1, "method": method, "params": params or {}}
        web.post(f"http://{self.listen}/mcp", message, {"Accept": accept, "User-Agent": client})

    def greet(self, client: str) -> None:
        params = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": client, "version": "1"}}
        self.send("initialize", params, client=client)

    def call(self, client: str, tool: str, query: str = "rust") -> None:
        self.send("tools/call", {"name": tool, "arguments": {"query": query}}, client=client)


@contextmanager
def serving(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()
