"""Prometheus's own linter on the metrics of a proxy that has seen both eras and a fault."""

import subprocess

from common import web
from harness.lookout import Lookout
from harness.peers import CLIENTS


def test_promtool_accepts_the_metrics(processes, server_url):
    lookout = Lookout(processes, server_url("ts2"))
    for client in ("ts1", "ts2-auto"):
        CLIENTS[client].start(processes, lookout.url).output()
    awkward = {"name": 'quote" slash\\ line\n 工具', "arguments": {}}
    web.post(lookout.url, {"id": 1, "method": "tools/call", "params": awkward})
    web.post(lookout.url, {"id": 2, "method": "ping"}, {"Accept": "application/json"})
    lookout.assert_total(1, "violations_total", rule="accept-incomplete")

    metrics = lookout.admin("/metrics")
    check = subprocess.run(["promtool", "check", "metrics"], input=metrics, capture_output=True, text=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
