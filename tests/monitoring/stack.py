"""Running proxies, and a real Prometheus with the shipped configuration that scrapes the demo and a second replica."""

import re
import time
from typing import Any

import yaml

from common.processes import DEADLINE_SECONDS, free_port, wait_until
from common.prometheus import Prometheus
from project import BINARY, PROMETHEUS_CONFIG, run


def lookout(processes, admin_port, *arguments):
    """Returns once the proxy has said where its admin port is."""
    process = processes.start("lookout", [BINARY, *arguments, f"--admin=127.0.0.1:{admin_port}"])
    wait_until(lambda: process.check_running() or f":{admin_port}/" in process.stderr, "the proxy has started")
    return process


def shipped_config() -> dict[str, Any]:
    config = yaml.safe_load((PROMETHEUS_CONFIG / "prometheus.yml").read_text())
    return config | {"rule_files": [str(PROMETHEUS_CONFIG / file) for file in config["rule_files"]]}


class MonitoredDemo(Prometheus):
    def __init__(self, processes):
        demo_admin, replica_admin = free_port(), free_port()
        super().__init__(processes, [demo_admin, replica_admin], shipped_config())
        # Counters must be seen to rise, so scraping comes first.
        wait_until(lambda: self.value("count(up)"), "Prometheus scrapes")
        # One deadline for all tests, so that a broken stack fails once, not once for each query.
        self._deadline = time.monotonic() + DEADLINE_SECONDS

        demo = lookout(processes, demo_admin, "demo", "--listen=127.0.0.1:0")
        server = wait_until(lambda: re.search(r"Server +(http://\S+/mcp)", demo.stderr), "the demo names its server")
        # The demo has no TLS. This idle replica brings a certificate, a silence, and no evidence for most checks.
        cert, key = processes.path("cert.pem"), processes.path("key.pem")
        self_signed = "req -x509 -newkey rsa:2048 -nodes -days 10 -subj /CN=localhost"
        run("openssl", *self_signed.split(), "-out", cert, "-keyout", key)
        silence = '[[silences]]\nrule = "certificate-expiring"\nreason = "Made for ten days"'
        flags = [f"--config={processes.file('replica.toml', silence)}", f"--tls-cert={cert}", f"--tls-key={key}"]
        flags += ["--name=demo", f"--upstream={server[1]}", "--listen=127.0.0.1:0"]
        lookout(processes, replica_admin, "proxy", *flags)

    def eventually(self, find):
        """The first result of `find` that is not empty, or its last one."""
        while not (found := find()) and time.monotonic() < self._deadline:
            time.sleep(0.5)
        return found

    def data(self, expr, instant=True):
        """Waits for the series of `expr` that have a number in them."""

        def find():
            if instant:
                return [one for one in self.get("query", query=expr)["result"] if one["value"][1] != "NaN"]
            found = self.get("query_range", query=expr, start=self.started, end=time.time(), step=1)["result"]
            return [one for one in found if any(value != "NaN" for _, value in one["values"])]

        return self.eventually(find)
