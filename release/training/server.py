"""An MCP server of both eras that answers in JSON or with a stream, and now and then fails."""

import asyncio
import gzip
import json
import random
import uuid
from contextlib import suppress

from training import content
from training.content import Json
from training.wire import chunk, head, read_message

TOOLS = 36
_INFO = {"name": "freight", "version": "3.1.0"}
_CAPABILITIES = {"tools": {"listChanged": True}}
_CACHING = {"ttlMs": 60_000, "cacheScope": "private"}


class Server:
    def __init__(self) -> None:
        self._chance = chance = random.Random(1)
        self._tools = [content.definition(chance, tool) for tool in range(TOOLS)]
        self._texts = [content.text_result(chance) for _ in range(400)]
        self._reports = [content.structured_result(chance) for _ in range(40)]

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                fields, body = await read_message(reader)
                await self._answer(writer, fields, json.loads(body or "{}"))
        writer.close()

    async def _answer(self, writer: asyncio.StreamWriter, fields: dict[str, str], request: Json) -> None:
        luck = self._chance.random()
        if "id" not in request:
            return _whole(writer, "202 Accepted" if request else "204 No Content", {}, b"")
        if luck < 0.002 and request["method"] == "tools/call":
            status = self._chance.choice(["429 Too Many Requests", "500 Internal Server Error", "401 Unauthorized"])
            return _whole(writer, status, {"Content-Type": "text/html", "Retry-After": 0}, b"<h1>Not now</h1>")

        response = {"jsonrpc": "2.0", "id": request["id"]} | self._outcome(request, "mcp-method" in fields)
        labels = {"Mcp-Session-Id": uuid.uuid4().hex} if request["method"] == "initialize" else {}
        if luck > 0.7 and not labels:
            return await self._stream(writer, request, response)
        body = self._encoded(response)
        if luck < 0.03 and "accept-encoding" in fields:
            labels, body = labels | {"Content-Encoding": "gzip"}, gzip.compress(body, 1)
        _whole(writer, "200 OK", labels | {"Content-Type": "application/json"}, body)

    def _outcome(self, request: Json, is_modern: bool) -> Json:
        params, chance = request["params"], self._chance
        result: Json
        match request["method"]:
            case "initialize":
                agreed = params["protocolVersion"]
                result = {"protocolVersion": agreed, "capabilities": _CAPABILITIES, "serverInfo": _INFO}
            case "server/discover":
                result = {"supportedVersions": ["2026-07-28"], "capabilities": _CAPABILITIES} | _CACHING
            case "tools/list":
                result = {"tools": self._tools} | (_CACHING if is_modern else {})
            case _ if chance.random() < 0.005:
                return {"error": {"code": -32603, "message": f"The depot {chance.randint(1, 99)} does not answer"}}
            case _ if chance.random() < 0.02:
                text = f"No shipment has the number {chance.randint(1, 9999)}"
                result = {"content": [{"type": "text", "text": text}], "isError": True}
            case _:
                is_structured = content.is_structured(int(params["name"].removeprefix("freight_")))
                result = chance.choice(self._reports if is_structured else self._texts)
        if is_modern:
            named = {"_meta": {"io.modelcontextprotocol/serverInfo": _INFO}} if chance.random() < 0.5 else {}
            result = result | {"resultType": "complete"} | named
        return {"result": result}

    def _encoded(self, message: Json) -> bytes:
        """Mostly as JavaScript writes it, and sometimes as Python does."""
        if self._chance.random() < 0.15:
            return json.dumps(message).encode()
        return json.dumps(message, separators=(",", ":"), ensure_ascii=False).encode()

    async def _stream(self, writer: asyncio.StreamWriter, request: Json, response: Json) -> None:
        token = request["params"].get("_meta", {}).get("progressToken")
        steps = range(1, self._chance.randint(1, 6)) if token is not None else []
        notices = [{"progressToken": token, "progress": step, "total": 5} for step in steps]
        messages = [{"jsonrpc": "2.0", "method": "notifications/progress", "params": notice} for notice in notices]
        end = self._chance.choice([b"\n", b"\n", b"\r\n"])
        events = [b"event: message" + end + b"data: " + self._encoded(one) + end * 2 for one in [*messages, response]]
        labels = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        pieces = [head("HTTP/1.1 200 OK", labels | {"Transfer-Encoding": "chunked"}), *map(chunk, [*events, b""])]
        for piece in pieces if self._chance.random() < 0.5 else [b"".join(pieces)]:
            writer.write(piece)
            await asyncio.sleep(0)


def _whole(writer: asyncio.StreamWriter, status: str, labels: Json, body: bytes) -> None:
    fields = {"Date": "Wed, 09 Apr 2031 10:00:00 GMT", **labels, "Content-Length": len(body)}
    writer.write(head(f"HTTP/1.1 {status}", fields) + body)
