"""A server that answers any call, for uvicorn (`asgi`) and gunicorn (`wsgi`). Two methods go wrong."""

import json
import os
import time
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


def answer(body: bytes) -> bytes:
    message = json.loads(body)
    if message["method"] == "raise":
        raise RuntimeError("on purpose")
    if message["method"] == "crash":
        time.sleep(1)
        os._exit(1)
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": {}}).encode()


async def endpoint(request: Request) -> Response:
    return Response(answer(await request.body()), media_type="application/json")


asgi = Starlette(routes=[Route("/mcp", endpoint, methods=["POST"])])


def wsgi(environ: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
    body = answer(environ["wsgi.input"].read())
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]
