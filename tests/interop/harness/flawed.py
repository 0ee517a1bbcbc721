"""A server and a client with known faults, and the reports that they lead to."""

import json
from typing import Any

from harness.paths import binary
from harness.peers import Client, Era, Server
from harness.processes import Command, Processes

FLAWED_SERVER = Server("flawed", Era.LEGACY, "flawed-server.mjs")
FLAWED_CLIENT = Client("flawed", Era.LEGACY, "flawed-client.mjs")
FLAWS = {
    "accept-incomplete",
    "empty-error-body",
    "invisible-characters",
    "output-schema-violated",
    "response-id-mismatch",
    "stream-ended-without-response",
    "tool-description-missing",
    "tool-error-without-message",
    "tool-name-invalid",
}


def printed(processes: Processes, arguments: Command, report_format: str) -> str:
    """The report of a command that could run, whatever it found."""
    process = processes.start(str(arguments[0]), [binary(), *arguments, "--format", report_format])
    assert process.wait() in (0, 1), process.stderr
    return process.stdout


def report(processes: Processes, *arguments: str) -> Any:
    return json.loads(printed(processes, arguments, "json"))
