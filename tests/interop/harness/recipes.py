"""The commands and files that the manual shows, taken from its pages so that they cannot go stale."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from common.processes import Command, Process, Processes
from harness.paths import SUITE, binary

ROOT = SUITE.parent.parent


class Manual:
    """One page, followed in the folder of `processes`. `ports` maps those on the page to those of the test."""

    def __init__(self, processes: Processes, page: str, ports: Mapping[int, int]) -> None:
        self._processes, self._text = processes, (ROOT / page).read_text()
        self.ports = dict(ports)
        programs = processes.path("bin")
        programs.mkdir()
        (programs / "mcp-lookout").symlink_to(binary())
        self.env = {"PATH": f"{programs}:{os.environ['PATH']}"}

    def block(self, title: str) -> str:
        found = re.search(rf'^```\w+ title="{re.escape(title)}"\n(.*?)^```', self._text, re.DOTALL | re.MULTILINE)
        assert found, f"the page has no block titled {title}"
        return re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(self.ports.get(int(port[0]), port[0])), found[1])

    def save(self, title: str) -> Path:
        path = self._processes.folder / title
        path.write_text(self.block(title))
        return path

    def start(self, title: str, **env: str) -> Process:
        return self._processes.start(title, ["bash", "-ec", self.block(title)], self.env | env)

    def run(self, title: str, expected_code: int = 0, **env: str) -> str:
        """Returns what it printed."""
        process = self.start(title, **env)
        assert process.wait() == expected_code, process.stdout + process.stderr
        return process.stdout

    def give_integration_test(self, command: Command) -> None:
        """Writes the `./integration-test` that the pages speak of. The word `$MCP_URL` stays a variable."""
        words = ('"$MCP_URL"' if word == "$MCP_URL" else shlex.quote(str(word)) for word in command)
        script = self._processes.folder / "integration-test"
        script.write_text(f"#!/bin/sh\nexec {' '.join(words)}\n")
        script.chmod(0o755)
