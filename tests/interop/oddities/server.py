"""Serves each case at /KEY/mcp, in the legacy era and without sessions."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from oddities.corpus import CASES, Json, tools


def result_of(key: str, method: str, params: Json) -> Json | None:
    if method == "initialize":
        server = {"name": key, "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        cursor = params.get("cursor") or "0"
        start = int(cursor) if cursor.isdigit() else 0
        end, every = start + CASES[key].page_size, tools(key)
        return {"tools": every[start:end]} | ({"nextCursor": str(end)} if end < len(every) else {})
    if method == "tools/call":
        return CASES[key].result
    return {} if method == "ping" else None


class Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_json(self) -> Json:
        message: Json = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        return message

    def answer(self, status: int, body: str = "", media: str = "application/json") -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", media)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        self.answer(404 if "well-known" in self.path else 405)

    def log_message(self, *_: object) -> None:
        pass


class Endpoint(Quiet):
    def do_POST(self) -> None:
        request = self.read_json()
        if "id" not in request:
            return self.answer(202)
        result = result_of(self.path.split("/")[1], request["method"], request.get("params") or {})
        outcome = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        self.answer(200, json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}))


class Server(ThreadingHTTPServer):
    # Some clients connect to every server at once.
    request_queue_size = 512

    def handle_error(self, *_: object) -> None:
        """A client that fails on a case just hangs up."""


@contextmanager
def serving(handler: type[BaseHTTPRequestHandler] = Endpoint) -> Iterator[str]:
    """Gives the origin."""
    with Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
