"""What a client did with a case, and what mcp-lookout predicts, in the same words."""

import json
import re
from collections.abc import Iterable
from typing import Any

from common.processes import Processes
from harness.reports import report
from oddities.corpus import CASES, Json, tools

# The worst first. A client that loses the list is not also asked about the result.
EFFECTS = ["loses-list", "drops-tool", "fails-call", "alters-result", "alters-tool"]
FINE = "fine"


def marks(value: Any) -> set[str]:
    return set(re.findall(r"KEEP[a-z0-9]+", json.dumps(value, default=str)))


def plain_name(name: str) -> str:
    """Replacing an odd character does no harm."""
    return re.sub(r"\W", "_", name)


def observed(key: str, seen: Json) -> str:
    """`seen` has the `tools` and the `result` as the client would give them to a model, or its `error`."""
    given = {
        role: tool for tool in seen["tools"] for role in ("PLAIN", "ODD") if f"{role}-{key} " in tool["description"]
    }
    if "PLAIN" not in given:
        return "loses-list"
    if "ODD" not in given:
        return "drops-tool"
    if "error" in seen:
        return "fails-call"

    sent = CASES[key].result
    media = [block["data"] for block in sent["content"] if "data" in block]
    if not marks(sent) <= marks(seen["result"]) or any(data not in json.dumps(seen["result"]) for data in media):
        return "alters-result"
    odd = tools(key)[-1]
    is_whole = marks([odd["description"], odd["inputSchema"]]) <= marks(given["ODD"])
    return FINE if is_whole and plain_name(odd["name"]) in plain_name(given["ODD"]["name"]) else "alters-tool"


def predictions(processes: Processes, origin: str, key: str) -> dict[str, list[Json]]:
    """The reasons that `probe` gives, by the client's name. It leaves out those that it has read and doubts."""
    call = f"{tools(key)[-1]['name']}={json.dumps(CASES[key].arguments)}"
    options = ["--era", "legacy", "--skip-invented-tool", "--call", call]
    table = report(processes, "probe", f"{origin}/{key}/mcp", *options)["compatibility"]
    return {row["client"]: [r for r in row["reasons"] if r["weight"] == "sure" or r["measured"]] for row in table}


def worst(reasons: list[Json]) -> str:
    # A busy machine can be slower than a client's time-out, which the drivers raise.
    effects: list[str] = [reason["effect"] for reason in reasons if reason["effect"] != "times-out"]
    return min(effects, key=EFFECTS.index, default=FINE)


def differences(client: str, seen: dict[str, Json], predicted: dict[str, dict[str, list[Json]]]) -> list[str]:
    """Each case in which the client did something else than predicted, whether better or worse."""
    pairs = {key: (worst(predicted[key][client]), observed(key, seen[key])) for key in CASES}
    return [
        f"{CASES[key].name}: predicted {guess}, observed {fact}: {str(seen[key].get('error', ''))[-200:]}"
        for key, (guess, fact) in pairs.items()
        if guess != fact
    ]


def plan(origin: str, keys: Iterable[str] = CASES) -> str:
    """What the drivers in peers/ read."""
    return json.dumps([{"key": key, "url": f"{origin}/{key}/mcp", "arguments": CASES[key].arguments} for key in keys])
