"""Plain HTTP requests, for admin pages and for messages that no SDK would send."""

import json
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any

from common.processes import DEADLINE_SECONDS

# No handler for proxies, redirects or error statuses: the caller gets the first answer as it is.
_opener = urllib.request.OpenerDirector()
_opener.add_handler(urllib.request.HTTPHandler())

HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "plain", "version": "1"}}


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Message
    text: str


def send(request: urllib.request.Request) -> Answer:
    with _opener.open(request, timeout=DEADLINE_SECONDS) as response:
        return Answer(response.status, response.headers, response.read().decode())


def get(url: str) -> str:
    answer = send(urllib.request.Request(url))
    assert answer.status == 200, f"GET {url}: {answer}"
    return answer.text


def post(url: str, message: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Answer:
    """Sends one JSON-RPC message as a legacy client would."""
    usual = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return send(urllib.request.Request(url, body, {**usual, **(headers or {})}))
