"""The checklists that `report`, `replay` and `probe` print."""

import json
from typing import Any

from common.processes import Command, Processes
from harness.paths import binary

# What the peers would do to clients that are not there is for test_profiles.py to prove.
ABOUT_OTHER_CLIENTS = {"tool-schema-unportable", "result-unportable", "client-limit-on-time"}


def printed(processes: Processes, arguments: Command, report_format: str) -> str:
    """The report of a command that could run, whatever it found."""
    process = processes.start(str(arguments[0]), [binary(), *arguments, "--format", report_format])
    assert process.wait() in (0, 1), process.stderr
    return process.stdout


def report(processes: Processes, *arguments: str) -> Any:
    return json.loads(printed(processes, arguments, "json"))


def rules(checklist: Any) -> dict[str, Any]:
    return {rule["rule"]: rule for check in checklist["checks"] for rule in check["rules"]}


def steps(checklist: Any) -> dict[str, dict[str, str]]:
    """The table of clients: the state of each step, by the client's name."""
    return {row["client"]: {step["step"]: step["state"] for step in row["steps"]} for row in checklist["clients"]}


def fired(checklist: Any) -> set[str]:
    return {name for name, rule in rules(checklist).items() if rule["violations"]} - ABOUT_OTHER_CLIENTS
