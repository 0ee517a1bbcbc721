"""`probe` and `pin` against the SDK servers: the real faults are found, and nothing else."""

import json
import re
import tomllib
from fnmatch import fnmatchcase
from typing import Any

import pytest

from common.processes import free_port
from harness.gateways import nginx
from harness.paths import INSTALLED, PEERS, SUITE, binary
from harness.peers import SERVERS, Era
from harness.reports import fired, rules

FAULTS = tomllib.loads((SUITE / "probed-faults.toml").read_text())["fault"]
CALC_CALLS = ["--call", 'add={"a": 1, "b": 2}', "--call", "slow"]
EVERYTHING_CALLS = ["--call", 'echo={"message": "a"}', "--call", 'trigger-long-running-operation={"duration": 1}']
STDIO_SERVER = """
from {module} import Context, {server}
from {module}.exceptions import ToolError
from calc_tools import add_tools
server = {server}("calc")
add_tools(server, Context, ToolError)
server.run()
"""


def python_over_stdio(sdk, **names):
    return ["--env", f"PYTHONPATH={PEERS}", "--", INSTALLED / sdk / "bin/python", "-c", STDIO_SERVER.format(**names)]


STDIO = {
    "everything-stdio": ["--", "mcp-server-everything", "stdio"],
    "py1-stdio": python_over_stdio("py1", module="mcp.server.fastmcp", server="FastMCP"),
    "py2-stdio": python_over_stdio("py2", module="mcp.server.mcpserver", server="MCPServer"),
}


@pytest.fixture
def target(server, server_url):
    return STDIO.get(server) or [server_url(server)]


def probe(processes, *arguments):
    # How long an interpreter takes to start says more about this machine than about the server.
    config = processes.file("lookout.toml", "[rules.handshake-slow]\nseverity = 'off'")
    process = processes.start("probe", [binary(), "probe", "--format", "json", "--config", config, *arguments])
    status = process.wait()
    assert process.stdout, process.stderr
    return status, json.loads(process.stdout)


def entries(server: str) -> list[dict[str, Any]]:
    return [fault for fault in FAULTS if any(fnmatchcase(server, pattern) for pattern in fault["servers"])]


def real_faults(server):
    return {fault["rule"] for fault in entries(server)}


@pytest.mark.parametrize("server", [*SERVERS, *STDIO])
def test_finds_the_real_faults_and_nothing_else(processes, server, target):
    calls = EVERYTHING_CALLS if server.startswith("everything") else CALC_CALLS
    pin = processes.file("tools.pin.json", processes.start("pin", [binary(), "pin", *target]).output())
    status, report = probe(processes, *calls, "--pin", pin, "--fail-on", "warning", *target)
    assert fired(report) == real_faults(server)
    assert [case for case in report["cases"] if not case["passed"]] == []
    harmful = {fault["rule"] for fault in entries(server) if not fault.get("info")}
    assert {name for name in fired(report) if rules(report)[name]["severity"] != "info"} == harmful
    assert status == bool(harmful)
    for name in fired(report):
        examples = rules(report)[name]["examples"]
        assert len({example["message"] for example in examples}) == rules(report)[name]["violations"]
        assert all(example["eras"] and ("url" in example) == (server not in STDIO) for example in examples), name
    assert report["skipped"] == 0
    assert rules(report)["toolset-differs-from-pin"]["state"] == "passed"

    eras = SERVERS[server.removesuffix("-stdio")].eras
    accepted = {row["revision"] for row in report["revisions"] if row["accepted"]}
    assert ("2026-07-28" in accepted) == (Era.MODERN in eras)
    assert ("2025-11-25" in accepted) == (eras != Era.MODERN)


@pytest.mark.parametrize("server", ["ts2", "ts2-modern"])
def test_the_example_cases_pass(processes, target):
    _, report = probe(processes, "--cases", SUITE.parent.parent / "config/cases.toml", *target)
    assert [case["passed"] for case in report["cases"]] == [True] * 4


@pytest.mark.parametrize("server", ["everything", "ts2-modern", "py2"])
def test_each_printed_command_gets_the_status_that_the_probe_got(processes, target):
    _, report = probe(processes, *target)
    assert fired(report)
    for name in fired(report):
        rule = rules(report)[name]
        shown = processes.start("curl", ["sh", "-c", rule["reproduce"]]).output()
        assert int(re.match(r"HTTP/\S+ (\d+)", shown)[1]) == rule["examples"][0]["status"], name


@pytest.mark.parametrize(("directives", "state"), [("", "passed"), ("proxy_ignore_headers X-Accel-Buffering;", "risk")])
def test_a_buffering_nginx_is_found(processes, server_url, directives, state):
    _, report = probe(processes, nginx(processes, server_url("ts2"), directives), "--call", 'slow={"ms": 500}')
    assert rules(report)["sse-buffered"]["state"] == state


def test_the_sdks_oauth_guard_passes(processes):
    port, issuer_port = free_port(), free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    processes.start("server", ["node", PEERS / "oauth-server.mjs", port, url, issuer_port]).wait_for_port(port)
    client = json.loads(processes.start("client", ["node", PEERS / "oauth-client.mjs", url]).output())
    token = client["secrets"]["access_token"][-1]
    options = ["--header", f"Authorization: Bearer {token}", "--metadata-origin", f"http://127.0.0.1:{issuer_port}"]
    _, report = probe(processes, url, *options)
    auth = next(check for check in report["checks"] if check["check"] == "auth")
    assert auth["state"] == "passed"
    # The probe does not sign in, so the other rules have no evidence.
    assert {rule["rule"] for rule in auth["rules"] if rule["state"] == "passed"} == {
        "challenge-missing",
        "resource-metadata-missing",
        "auth-metadata-unavailable",
        "auth-metadata-invalid",
        "resource-mismatch",
        "registration-unavailable",
        "bad-token-not-401",
    }
    assert fired(report) == real_faults("ts1")
    assert token not in json.dumps(report)
