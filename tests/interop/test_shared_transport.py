"""@hono/mcp with one transport for all clients hands a caller another's result, and `probe --call` finds that."""

import json
from urllib.request import Request, urlopen

import pytest

from common.processes import DEADLINE_SECONDS, free_port, wait_until
from harness.paths import PEERS
from harness.reports import report, rules


def serve(processes, mode):
    port = free_port()
    server = processes.start("hono", ["node", PEERS / "hono-server.mjs", port, mode])
    server.wait_for_port(port)
    return server, f"http://127.0.0.1:{port}/mcp"


def open_inbox(url, user, ms):
    params = {"name": "inbox", "arguments": {"user": user, "ms": ms}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    return urlopen(Request(url, body, headers), timeout=DEADLINE_SECONDS)


def test_one_caller_gets_the_others_result(processes):
    server, url = serve(processes, "shared")
    with open_inbox(url, "first", 2_000):
        wait_until(lambda: "reading for first" in server.stderr, "the first call runs")
        with open_inbox(url, "second", 60_000) as second:
            assert "mail for first" in next(line for line in second if line.startswith(b"data:")).decode()


@pytest.mark.parametrize(("mode", "state"), [("shared", "failed"), ("fresh", "passed")])
def test_the_probe_tells_the_two_set_ups_apart(processes, mode, state):
    _, url = serve(processes, mode)
    checklist = report(processes, "probe", url, "--era", "legacy", "--call", 'inbox={"user": "a", "ms": 300}')
    assert [case["passed"] for case in checklist["cases"]] == [True]
    assert rules(checklist)["response-misrouted"]["state"] == state
