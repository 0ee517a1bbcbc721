"""The corpus. Each case is a server with a plain tool and an odd one.

Whatever the model should get to see carries a mark, `KEEP` and a word, so that its loss shows.
"""

import json
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
SILENCE = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA=="
SVG = "PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHdpZHRoPSIxIiBoZWlnaHQ9IjEiLz4="
STRING = {"type": "string"}
MARKED = {"type": "string", "description": "KEEPparameter"}
DIALECTS = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}
# Each with a text that it matches wherever it compiles.
PATTERNS = {
    r"^[a-z]+\d?$": "abc",
    r"^(?!x)(?<=^)[\w.\-]+\/?\.?$": "abc",
    r"^\p{L}+$": "abc",
    r"^(?<word>[a-z]+)$": "abc",
    r"^(?P<word>[a-z]+)$": "abc",
    r"^[a-z]+\_?$": "abc",
    r"^[a-z]+\-?$": "abc",
    r"^[\w-.]+$": "abc",
    r"(?i)^[a-z]+$": "abc",
    r"\A[a-z]+\Z": "abc",
    r"^[a-z]{,5}$": "abc",
    r"^{?[a-z]+}?$": "abc",
    r"^[a-z]++$": "abc",
    r"^[\u{61}-\u{7a}]+$": "abc",
    r"^[^]+$": "abc",
    r"(?<!x+)abc": "abc",
}


def text(words: str) -> Json:
    return {"type": "text", "text": words}


@dataclass(frozen=True)
class Case:
    name: str
    # Laid over the odd tool's definition.
    tool: Json = field(default_factory=dict)
    result: Json = field(default_factory=lambda: {"content": [text("KEEPanswer")]})
    arguments: Json = field(default_factory=dict)
    # The odd tool comes last, after the plain one and these further ones.
    fillers: int = 0
    page_size: int = 10_000


def prose(length: int, word: str = "line") -> str:
    """So many characters, with a mark on every line and at the very end."""
    lines = "".join(f"KEEP{word}{n} and then some more words of text\n" for n in range(length // 40))
    return lines[: lines.rfind("\n", 0, length - 8)].ljust(length - 8, ".") + " KEEPend"


def taking(name: str, properties: Json, arguments: Json | None = None, **more: Any) -> Case:
    schema = {"type": "object", "properties": properties} | {key.replace("_", "$"): more[key] for key in more}
    return Case(f"input: {name}", {"inputSchema": schema}, arguments=arguments or {})


def returning(name: str, schema: Json | bool, value: Any, **more: Any) -> Case:
    whole = {"type": "object", "properties": {"value": schema}} | {key.replace("_", "$"): more[key] for key in more}
    data = {"value": value, "note": "KEEPanswer"}
    result = {"content": [text(json.dumps(data))], "structuredContent": data}
    return Case(f"output: {name}", {"outputSchema": whole}, result)


def answering(name: str, *content: Json, **more: Any) -> Case:
    return Case(f"result: {name}", result={"content": list(content), **more})


NODE = {"type": "object", "properties": {"label": MARKED, "next": {"$ref": "#/$defs/Node"}}}
EITHER = [{"properties": {"KEEPa": STRING}}, {"properties": {"KEEPb": STRING}}]
PAIR = {"type": "array", "items": [MARKED, {"type": "number"}]}
MANY = {f"p{n}": {"type": "string", "description": f"KEEPp{n} {'word ' * 20}"} for n in range(60)}
LARGE = {"report": prose(60_000)}
RAISED = {"anthropic/maxResultSizeChars": 100_000}

LISTS = [
    Case("nothing odd"),
    *[Case(f"name of {length}", {"name": "n" * length}) for length in (40, 58, 70, 128)],
    Case("name with a dot", {"name": "shop.search"}),
    Case("name that starts with a digit", {"name": "3d-view"}),
    *[Case(f"description of {length}", {"description": prose(length)}) for length in (1500, 3000, 5000, 20_000)],
    Case("two pages", page_size=1),
    Case("30 pages", fillers=28, page_size=1),
    Case("70 pages", fillers=68, page_size=1),
    Case("110 pages", fillers=108, page_size=1),
    Case("147 tools", fillers=145),
    Case("2100 tools", fillers=2098),
]

INPUTS = [
    Case("input: no properties", {"inputSchema": {"type": "object"}}),
    taking("our advice for no parameters", {}, additionalProperties=False),
    *[taking(f"property {name}", {name: MARKED}) for name in ("filter[name]", "$top", "_id", "model_config", "a.b-c")],
    taking("long property name", {"p" * 65: MARKED}),
    taking("nested odd property", {"outer": {"type": "object", "properties": {"filter[name]": MARKED}}}),
    taking("nested object", {"outer": {"type": "object", "properties": {"inner": MARKED}}}),
    taking(
        "list of objects", {"rows": {"type": "array", "items": {"type": "object", "properties": {"KEEPa": STRING}}}}
    ),
    taking("description without a type", {"a": {"description": "KEEPparameter"}}),
    taking("anyOf at the root", {}, anyOf=EITHER),
    taking("allOf at the root", {}, allOf=EITHER),
    taking("nested anyOf", {"a": {"anyOf": [STRING, {"type": "null"}], "description": "KEEPparameter"}}),
    taking("array without items", {"a": {"type": "array"}}),
    taking("list as items", {"a": PAIR}, _schema=DIALECTS["draft-07"]),
    taking("prefixItems", {"a": {"type": "array", "prefixItems": [STRING], "items": STRING}}),
    taking("list of types", {"a": MARKED | {"type": ["string", "null"]}}),
    taking("true as a property", {"a": True}),
    taking("enum and const", {"a": {"type": "string", "enum": ["KEEPx", "KEEPy"]}, "b": {"const": 1}}),
    taking("exclusive bound", {"a": {"type": "number", "exclusiveMinimum": 0}}, {"a": 1}),
    taking(
        "local reference",
        {"a": {"$ref": "#/$defs/Box"}},
        _defs={"Box": {"type": "object", "properties": {"KEEPa": STRING}}},
    ),
    taking("recursive reference", {"a": {"$ref": "#/$defs/Node"}}, _defs={"Node": NODE}),
    taking("nullable without type", {"a": {"nullable": True}}),
    taking("8 kB of schema", MANY),
    taking(
        "8 kB of unused definitions", {"a": MARKED}, _defs={"Spare": {"type": "string", "description": "word " * 1600}}
    ),
    taking("8 kB of titles", {f"p{n}": MARKED | {"title": "word " * 50} for n in range(30)}),
    *[taking(name, {"a": MARKED}, _schema=address) for name, address in DIALECTS.items()],
    *[taking(pattern, {"a": STRING | {"pattern": pattern}}, {"a": word}) for pattern, word in PATTERNS.items()],
]

OUTPUTS = [
    returning("plain", STRING, "abc"),
    returning("true as a property", True, "abc"),
    returning("nullable with a type", STRING | {"nullable": True}, "abc"),
    returning("nullable without type", {"nullable": True}, "abc"),
    returning("unknown format", STRING | {"format": "shelf"}, "abc"),
    returning("time with its zone", STRING | {"format": "date-time"}, "2026-01-02T03:04:05Z"),
    returning("time without its zone", STRING | {"format": "date-time"}, "2026-01-02T03:04:05"),
    returning("value of another type", STRING, 7),
    returning("list as items", PAIR, ["abc", 1], _schema=DIALECTS["draft-07"]),
    returning("recursive reference", {"$ref": "#/$defs/Node"}, {"next": {}}, _defs={"Node": NODE}),
    *[returning(name, STRING, "abc", _schema=address) for name, address in DIALECTS.items()],
    *[returning(pattern, STRING | {"pattern": pattern}, word) for pattern, word in PATTERNS.items()],
]

RESULTS = [
    *[answering(f"text of {length}", text(prose(length))) for length in (7000, 30_000, 45_000, 60_000, 200_000)],
    answering("two texts of 22000", text(prose(22_000)), text(prose(22_000, "row"))),
    *[answering(f"error of {length}", text(prose(length)), isError=True) for length in (7000, 15_000)],
    answering("structured content of 60000", text(json.dumps(LARGE)), structuredContent=LARGE),
    Case("result: size raised in _meta", {"_meta": RAISED}, {"content": [text(prose(80_000))]}),
    answering("no content"),
    answering("structured content alone", structuredContent={"note": "KEEPanswer"}),
    answering("text that says more than the structured content", text(prose(900)), structuredContent={"count": 3}),
    answering("PNG", {"type": "image", "mimeType": "image/png", "data": PIXEL}),
    answering("SVG", {"type": "image", "mimeType": "image/svg+xml", "data": SVG}),
    answering("audio", {"type": "audio", "mimeType": "audio/wav", "data": SILENCE}),
    answering("resource link", {"type": "resource_link", "uri": "file:///KEEPlink.txt", "name": "notes"}),
    answering("embedded text", {"type": "resource", "resource": {"uri": "file:///notes.txt", "text": "KEEPanswer"}}),
]

# A client may put its name for the server before each tool's, so the names are as short as can be.
CASES = {f"{chr(97 + n // 26)}{chr(97 + n % 26)}": case for n, case in enumerate(LISTS + INPUTS + OUTPUTS + RESULTS)}


def tools(key: str) -> list[Json]:
    """A description starts with the tool's role and its server, since clients rename tools."""
    case = CASES[key]
    usual = {"inputSchema": {"type": "object", "properties": {"query": STRING}}}
    fillers = [usual | {"name": f"filler{n}", "description": "Fills the list."} for n in range(case.fillers)]
    odd = usual | {"name": "odd"} | case.tool
    odd["description"] = (f"ODD-{key} " + case.tool.get("description", "Is the odd one.")).replace("\n", " ")
    return [usual | {"name": "plain", "description": f"PLAIN-{key} Is the plain one."}, *fillers, odd]
