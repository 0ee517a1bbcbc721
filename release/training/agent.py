"""One agent's visit: it connects, shakes hands in its era, lists the tools and calls them."""

import asyncio
import json
import random

from training import content
from training.content import Json
from training.server import TOOLS
from training.wire import head, read_message

_NAMES = ["dispatcher", "route-planner", "claude-code", "night-auditor"]
_MODERN = "2026-07-28"


class Agent:
    def __init__(self, seed: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._chance = chance = random.Random(seed)
        self._reader, self._writer, self._last_id = reader, writer, 0
        self._version = chance.choice([_MODERN, _MODERN, _MODERN, "2025-11-25", "2025-06-18"])
        self._info = {"name": chance.choice(_NAMES), "version": "2.4.0"}
        self._fields: Json = {
            "Host": "localhost",
            "Accept": "application/json, text/event-stream",
            "User-Agent": chance.choice(["node", "python-httpx/0.28.1", f"{self._info['name']}/2.4.0"]),
        }
        if chance.random() < 0.85:
            self._fields["Authorization"] = f"Bearer {chance.randbytes(chance.choice([16, 24, 90])).hex()}"
        if chance.random() < 0.4:
            self._fields["Accept-Encoding"] = "gzip, deflate"

    async def visit(self) -> None:
        chance = self._chance
        await self._shake_hands()
        await self._request("tools/list", {})
        for _ in range(chance.choice([3, 30, 120, 250])):
            if chance.random() < 0.08:
                await self._request("tools/list", {})
                continue
            tool = chance.randrange(TOOLS)
            arguments = {"field_2": "many"} if chance.random() < 0.004 else content.arguments(tool)
            meta = {"_meta": {"progressToken": self._last_id + 1}} if chance.random() < 0.6 else {}
            await self._request("tools/call", {"name": f"freight_{tool}", "arguments": arguments} | meta)
        if self._version != _MODERN:
            await self._send("DELETE", {}, b"")
        self._writer.close()

    async def _shake_hands(self) -> None:
        if self._version == _MODERN:
            self._fields["MCP-Protocol-Version"] = _MODERN
            await self._request("server/discover", {})
            return
        hello = {"protocolVersion": self._version, "capabilities": {}, "clientInfo": self._info}
        answer = await self._request("initialize", hello)
        self._fields |= {"MCP-Protocol-Version": self._version, "Mcp-Session-Id": answer["mcp-session-id"]}
        await self._post({"method": "notifications/initialized"}, {})

    async def _request(self, method: str, params: Json) -> dict[str, str]:
        mirrored = {}
        if self._version == _MODERN:
            own = {"protocolVersion": _MODERN, "clientInfo": self._info, "clientCapabilities": {}}
            meta = params.get("_meta", {}) | {f"io.modelcontextprotocol/{key}": value for key, value in own.items()}
            params = params | {"_meta": meta}
            mirrored = {"Mcp-Method": method} | ({"Mcp-Name": params["name"]} if "name" in params else {})
        self._last_id += 1
        return await self._post({"id": self._last_id, "method": method, "params": params}, mirrored)

    async def _post(self, message: Json, fields: Json) -> dict[str, str]:
        body = json.dumps({"jsonrpc": "2.0"} | message, separators=(",", ":"), ensure_ascii=False).encode()
        return await self._send("POST", fields | {"Content-Type": "application/json"}, body)

    async def _send(self, verb: str, fields: Json, body: bytes) -> dict[str, str]:
        self._writer.write(head(f"{verb} /mcp HTTP/1.1", self._fields | fields | {"Content-Length": len(body)}) + body)
        answer, _ = await read_message(self._reader)
        if " 502 " in answer[""]:
            raise RuntimeError("the proxy does not reach the training's server")
        return answer
