"""What the training's server offers and returns. None of it is shared with the benchmarks."""

import base64
import json
import random
from typing import Any

Json = dict[str, Any]

_VOCABULARY = (
    "the shipment left on a ferry and will reach our depot before noon while each customer gets one note about "
    "delays prices or missing parts from Kraków São Paulo 東京 naïve “quoted” it's 42 7.5 2031-04-09 invoice#88"
)
_WORDS = _VOCABULARY.split()
_KINDS: list[Json] = [
    {"type": "string"},
    {"type": "string", "maxLength": 4000, "description": "Free text"},
    {"type": "integer", "minimum": 0, "maximum": 1000},
    {"type": "boolean", "default": False},
    {"type": "string", "enum": ["road", "rail", "sea"]},
    {"type": "array", "items": {"type": "string"}},
    {"anyOf": [{"type": "number"}, {"type": "null"}]},
    {"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$"},
]
_VALUES: list[Any] = ["two pallets", 'a "rush" order\nfor Kraków', 12, True, "rail", ["north", "east"], 2.5, "PL-204"]
_REPORT_SCHEMA = {"type": "object", "properties": {"rows": {"type": "array", "items": {"type": "object"}}}}


def sentences(chance: random.Random, length: int) -> str:
    lines = []
    while length > 0:
        line = " ".join(chance.choices(_WORDS, k=chance.randint(4, 22))).capitalize() + "."
        if chance.random() < 0.1:
            line += f' See "https://wiki.example.org/page/{chance.randint(1, 999)}".'
        lines.append(line + chance.choice([" ", " ", "\n"]))
        length -= len(line)
    return "".join(lines)


def _rows(chance: random.Random, length: int) -> list[Json]:
    return [
        {"number": chance.randint(1, 10**6), "note": sentences(chance, 20), "link": f"https://a.example.org/{row}"}
        for row in range(1 + length // 150)
    ]


def _script(chance: random.Random, length: int) -> str:
    function = 'function load{0}(key) {{\n\tconst path = "C:\\\\data\\\\" + key;\n\treturn read(path, {0});\n}}\n'
    return "".join(function.format(chance.randint(1, 999)) for _ in range(1 + length // 80))


def _kinds_of(tool: int) -> list[int]:
    return [(tool * 3 + step * step) % len(_KINDS) for step in range(1 + tool % 4)]


def definition(chance: random.Random, tool: int) -> Json:
    properties = {f"field_{kind}": _KINDS[kind] for kind in _kinds_of(tool)}
    schema: Json = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    defined: Json = {"name": f"freight_{tool}", "description": sentences(chance, 400), "inputSchema": schema}
    if tool % 3 == 0:
        schema["additionalProperties"] = False
    if is_structured(tool):
        defined["outputSchema"] = _REPORT_SCHEMA
    return defined


def is_structured(tool: int) -> bool:
    return tool % 7 == 6


def arguments(tool: int) -> Json:
    return {f"field_{kind}": _VALUES[kind] for kind in _kinds_of(tool)}


def _length(chance: random.Random) -> int:
    return chance.choices([40, 300, 900, 6_000, 40_000, 150_000], weights=[30, 40, 15, 8, 6, 1])[0]


def text_result(chance: random.Random) -> Json:
    length, form = _length(chance), chance.random()
    if form < 0.03:
        picture = base64.b64encode(chance.randbytes(length)).decode()
        return {"content": [{"type": "image", "mimeType": "image/png", "data": picture}]}
    if form < 0.2:
        text = json.dumps(_rows(chance, length), indent=chance.choice([None, 2]))
    else:
        text = _script(chance, length) if form < 0.3 else sentences(chance, length)
    return {"content": [{"type": "text", "text": text}]} | ({"isError": False} if form > 0.6 else {})


def structured_result(chance: random.Random) -> Json:
    report = {"rows": _rows(chance, min(_length(chance), 6_000))}
    return {"content": [{"type": "text", "text": json.dumps(report)}], "structuredContent": report}
