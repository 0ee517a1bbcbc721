"""The official Inspector's `--cli` lists and calls tools through `proxy` and `stdio` as it does directly."""

import json

import pytest

from harness.faults import assert_reported
from harness.lookout import Lookout, Wrapped
from harness.peers import SERVERS, client_entry

each_server = pytest.mark.parametrize(("server", "era"), [("py1", "legacy"), ("ts2", "modern")])


def inspect(processes, entry, era):
    config = processes.file("mcp.json", json.dumps({"mcpServers": {"calc": entry}}))
    command = ["mcp-inspector", "--cli", "--config", config, "--server", "calc", "--protocol-era", era]
    command += ["--connect-timeout", 100_000, "--method"]
    # The Inspector keeps its state in the home folder.
    home = {"HOME": str(processes.folder)}
    listed, called = (
        json.loads(processes.start("inspector", command + request, home).output())
        for request in (["tools/list"], ["tools/call", "--tool-name", "add", "--tool-arg", "a=2", "b=3"])
    )
    assert {tool["name"] for tool in listed["tools"]} == {"add", "boom", "divide", "slow", "stats"}
    assert called["content"][0]["text"] == "5"
    return listed, called


@each_server
def test_through_the_proxy(processes, server_url, server, era):
    lookout = Lookout(processes, server_url(server))
    direct = inspect(processes, {"type": "http", "url": server_url(server)}, era)
    assert inspect(processes, {"type": "http", "url": lookout.url}, era) == direct
    lookout.assert_total(1, "tool_calls_total", outcome="ok")
    assert_reported(lookout.stop(), set())


@each_server
def test_through_the_wrapper(processes, server, era):
    command = SERVERS[server].command("stdio")
    wrapped = Wrapped(processes, command)
    assert inspect(processes, client_entry(wrapped.command), era) == inspect(processes, client_entry(command), era)
    assert_reported(wrapped.violations(), set())
