"""The official conformance suite cannot tell the proxy from a direct connection."""

import json
import re

import pytest

from harness.lookout import Lookout
from harness.peers import exhaustive


def conformance(processes, url, revision):
    """Each scenario's checks with their status. Many fail, since these servers lack the suite's fixture tools."""
    results = processes.path("results")
    command = ["conformance", "server", "--url", url, "--requirements", revision, "--output-dir", results]
    processes.start("conformance", command).wait()
    return {
        re.sub(r"-\d{4}-\d\d-\d\dT.*", "", file.parent.name): [
            (check["id"], check["status"]) for check in json.loads(file.read_text()) if check["status"] != "INFO"
        ]
        for file in results.glob("*/checks.json")
    }


@pytest.mark.parametrize(
    ("server", "revision"),
    [
        ("everything", "2025-11-25"),
        exhaustive("ts1", "2025-11-25"),
        exhaustive("py1", "2025-11-25"),
        ("ts2", "2026-07-28"),
        exhaustive("py2", "2026-07-28"),
    ],
)
def test_every_scenario_has_the_same_result(processes, server_url, server, revision):
    direct = conformance(processes, server_url(server), revision)
    assert {status for _, status in direct["server-tools-list"]} == {"SUCCESS"}

    lookout = Lookout(processes, server_url(server))
    assert conformance(processes, lookout.url, revision) == direct
    lookout.stop()
