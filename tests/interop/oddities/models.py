"""Scripted stand-ins for three model APIs. Each calls every odd tool in turn, and notes what the client gives it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from oddities.corpus import CASES, Json


class Reply(NamedTuple):
    result: Any
    is_error: bool


class Call(NamedTuple):
    key: str
    tool: Json


class Model(ABC):
    def __init__(self) -> None:
        # By the case's key, in the form that the drivers in peers/ print.
        self.seen: dict[str, Json] = {}
        self._calls: Iterator[Call] = iter(())
        self._awaited: Call | None = None

    @abstractmethod
    def tools(self, request: Json) -> list[Json]: ...

    @abstractmethod
    def last_reply(self, request: Json) -> Reply: ...

    @abstractmethod
    def events(self, call: Call | None) -> list[Json]:
        """A streamed answer that makes this call, or ends the turn."""

    def answer(self, request: Json) -> str:
        tools = self.tools(request)
        # A request without tools asks for something on the side, such as a title.
        events = self.events(self._advance(request, tools) if tools else None)
        return "".join((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events)

    def _advance(self, request: Json, tools: list[Json]) -> Call | None:
        if not self.seen:
            self.seen = {key: {"tools": [t for t in tools if f"-{key} " in t["description"][:200]]} for key in CASES}
            listed = [Call(key, tool) for key in CASES for tool in self.seen[key]["tools"]]
            self._calls = iter([call for call in listed if f"ODD-{call.key} " in call.tool["description"]])
        if self._awaited:
            result, is_error = self.last_reply(request)
            is_meant = CASES[self._awaited.key].result.get("isError")
            self.seen[self._awaited.key]["error" if is_error and not is_meant else "result"] = result
        self._awaited = next(self._calls, None)
        return self._awaited


class Messages(Model):
    """Anthropic's."""

    def tools(self, request: Json) -> list[Json]:
        return [{"description": ""} | tool for tool in request.get("tools", [])]

    def last_reply(self, request: Json) -> Reply:
        lists = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
        block = [block for blocks in lists for block in blocks if block["type"] == "tool_result"][-1]
        return Reply(block["content"], block.get("is_error", False))

    def events(self, call: Call | None) -> list[Json]:
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "Done."}
        if call:
            block = {"type": "tool_use", "id": f"toolu_{call.key}", "name": call.tool["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(CASES[call.key].arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{call.key if call else 'end'}", "type": "message", "role": "assistant", "content": []}
        return [
            {"type": "message_start", "message": message | {"model": "stand-in", "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]


class Responses(Model):
    """OpenAI's."""

    def tools(self, request: Json) -> list[Json]:
        tools = []
        for entry in request.get("tools", []):
            if entry["type"] == "namespace":
                tools += [tool | {"namespace": entry["name"]} for tool in entry["tools"]]
            elif entry["type"] == "function":
                tools.append(entry)
        return tools

    def last_reply(self, request: Json) -> Reply:
        output = [item for item in request["input"] if item.get("type") == "function_call_output"][-1]["output"]
        return Reply(output, "tool call error" in json.dumps(output))

    def events(self, call: Call | None) -> list[Json]:
        item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        if call:
            item = {"type": "function_call", "call_id": call.key, "arguments": json.dumps(CASES[call.key].arguments)}
            item |= {part: call.tool[part] for part in ("name", "namespace") if part in call.tool}
        return [
            {"type": "response.created", "response": {"id": "stand-in"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "stand-in"}},
        ]


class GenerateContent(Model):
    """Google's."""

    def tools(self, request: Json) -> list[Json]:
        return [tool for entry in request.get("tools", []) for tool in entry.get("functionDeclarations", [])]

    def last_reply(self, request: Json) -> Reply:
        parts = request["contents"][-1]["parts"]
        return Reply(parts, any("error" in part.get("functionResponse", {}).get("response", {}) for part in parts))

    def events(self, call: Call | None) -> list[Json]:
        part: Json = {"text": "Done."}
        if call:
            part = {"functionCall": {"name": call.tool["name"], "args": CASES[call.key].arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}]
