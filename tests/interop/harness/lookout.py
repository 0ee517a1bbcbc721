"""A running `mcp-lookout proxy`, and a server behind `mcp-lookout stdio`."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from common import web
from common.processes import Command, Processes, free_port, wait_until
from harness.paths import binary
from harness.reports import ABOUT_OTHER_CLIENTS

Violation = dict[str, Any]

# On a busy machine the peers really are this slow, and the result must not depend on the machine.
_PATIENT = "".join(
    f'[rules.{rule}]\nafter = "10m"\n'
    for rule in (
        "client-limit-on-time",
        "handshake-slow",
        "request-stalled",
        "sse-malformed",
        "stream-left-open",
        "stream-silent",
    )
)


class Lookout:
    """Starts at once. `url` is the upstream's endpoint as reached through the proxy."""

    def __init__(
        self,
        processes: Processes,
        upstream: str,
        *options: str,
        config: str = "",
        env: Mapping[str, str] | None = None,
        port: int | None = None,
    ) -> None:
        self.port, self.admin_port = port or free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}{urlsplit(upstream).path}"
        self.admin_url = f"http://127.0.0.1:{self.admin_port}"
        self._processes, self._env = processes, env
        self._command = [binary(), "proxy", "--upstream", upstream, *options]
        self._command += ["--listen", f"127.0.0.1:{self.port}", "--admin", f"127.0.0.1:{self.admin_port}"]
        self._command += ["--config", str(processes.file("lookout.toml", f"{config}\n{_PATIENT}"))]
        self.start()

    def start(self) -> None:
        """After `stop`, starts a new process on the same ports."""
        self.process = self._processes.start("lookout", self._command, self._env)
        self.process.wait_for_port(self.port)
        self.process.wait_for_port(self.admin_port)

    def admin(self, route: str) -> str:
        return web.get(self.admin_url + route)

    def total(self, metric: str, **labels: str) -> float:
        """The sum of the series of `mcp_lookout_METRIC` that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.admin("/metrics"))
            for sample in family.samples
            if sample.name == f"mcp_lookout_{metric}" and labels.items() <= sample.labels.items()
        )

    def assert_total(self, expected: int, metric: str, **labels: str) -> None:
        """Traffic never waits for the audit, so a client may be done before its requests are counted."""
        wait_until(lambda: self.total(metric, **labels) >= expected, f"{metric} {labels} reaches {expected}")
        assert self.total(metric, **labels) == expected

    def stop(self) -> list[Violation]:
        """Shuts down gracefully and returns the violation log, which is complete only then."""
        # Silence proves nothing about traffic that was not audited.
        assert self.total("audit_skipped_total") == 0
        assert self.total("log_lines_dropped_total") == 0
        return _violations(self.process.stop())


class Wrapped:
    """`command` is for a client to start in place of the server's own."""

    def __init__(self, processes: Processes, server: Command) -> None:
        self._log = processes.path("violations.jsonl")
        config = processes.file("lookout.toml", _PATIENT)
        self.command: Command = [binary(), "stdio", "--config", config, "--log-file", self._log, "--", *server]

    def violations(self) -> list[Violation]:
        return _violations(self._log.read_text())


def _violations(log: str) -> list[Violation]:
    lines = [line for line in map(json.loads, log.splitlines()) if line["event"] == "violation"]
    return [line for line in lines if line["rule"] not in ABOUT_OTHER_CLIENTS or line["severity"] != "info"]
