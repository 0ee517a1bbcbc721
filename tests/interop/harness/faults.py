"""Compares what was reported with real-faults.toml."""

import json
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase

from harness.lookout import Violation
from harness.paths import SUITE

# A rule's id and the party at fault.
Fault = tuple[str, str]

_ENTRIES = tomllib.loads((SUITE / "real-faults.toml").read_text())["fault"]


def real_faults(client: str, server: str) -> set[Fault]:
    """What this client's conversation with this server shows."""
    return {
        (entry["rule"], entry["party"])
        for entry in _ENTRIES
        if any(fnmatchcase(client, pattern) for pattern in entry["clients"])
        and any(fnmatchcase(server, pattern) for pattern in entry["servers"])
    }


def assert_reported(violations: Iterable[Violation], expected: set[Fault]) -> None:
    reported = {(violation["rule"], violation["party"]): violation for violation in violations}
    problems = [f"false alarm: {json.dumps(line)}" for fault, line in reported.items() if fault not in expected]
    problems += [f"missed: {fault}" for fault in sorted(expected - reported.keys())]
    assert not problems, "\n".join(problems)
