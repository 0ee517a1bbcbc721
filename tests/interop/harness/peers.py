"""The servers and clients in peers/, built on the official SDKs."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from enum import Flag, auto

import pytest

from common.processes import Command, Process, Processes, free_port
from harness.paths import INSTALLED, PEERS


class Era(Flag):
    HTTP_SSE = auto()
    LEGACY = auto()
    MODERN = auto()
    BOTH = LEGACY | MODERN


@dataclass(frozen=True)
class Peer:
    """`script` is a file in peers/; a Python one ends in the name of its SDK's environment, py1 or py2."""

    name: str
    eras: Era
    script: str
    options: str = ""

    def command(self, *target: str | int) -> Command:
        script = PEERS / self.script
        runtime = "node" if script.suffix == ".mjs" else INSTALLED / script.stem[-3:] / "bin" / "python"
        return [runtime, script, *target, *self.options.split()]


class Server(Peer):
    def serve(self, processes: Processes) -> str:
        """Returns the endpoint's URL once it listens."""
        port = free_port()
        processes.start(f"server-{self.name}", self.command(port)).wait_for_port(port)
        return f"http://127.0.0.1:{port}/{'sse' if self.eras is Era.HTTP_SSE else 'mcp'}"


class Client(Peer):
    def start(self, processes: Processes, url: str) -> Process:
        return processes.start(f"client-{self.name}", self.command(url))

    def start_with(self, processes: Processes, server: Command) -> Process:
        """The client starts that server itself and speaks to it over stdio."""
        return self.start(processes, json.dumps(client_entry(server)))


def client_entry(server: Command) -> dict[str, str | list[str]]:
    """A local server as clients' configuration files describe it."""
    program, *arguments = map(str, server)
    return {"command": program, "args": arguments}


SERVERS = {
    server.name: server
    for server in [
        Server("everything", Era.LEGACY, "everything.mjs"),
        Server("everything-sse", Era.HTTP_SSE, "everything.mjs", "sse"),
        Server("ts1", Era.LEGACY, "server-ts1.mjs"),
        Server("ts1-json", Era.LEGACY, "server-ts1.mjs", "json"),
        Server("ts2", Era.BOTH, "server-ts2.mjs"),
        Server("ts2-modern", Era.MODERN, "server-ts2.mjs", "modern"),
        Server("py1", Era.LEGACY, "server_py1.py"),
        Server("py1-json", Era.LEGACY, "server_py1.py", "json"),
        Server("py1-stateless", Era.LEGACY, "server_py1.py", "stateless"),
        Server("py1-json-stateless", Era.LEGACY, "server_py1.py", "json stateless"),
        Server("py1-sse", Era.HTTP_SSE, "server_py1.py", "sse"),
        Server("py2", Era.BOTH, "server_py2.py"),
        Server("py2-json", Era.BOTH, "server_py2.py", "json"),
        Server("py2-stateless", Era.BOTH, "server_py2.py", "stateless"),
        Server("py2-json-stateless", Era.BOTH, "server_py2.py", "json stateless"),
    ]
}

# Each holds the same conversation: it lists the tools and makes four calls, of which one gets `isError`.
CLIENTS = {
    client.name: client
    for client in [
        Client("ts1", Era.LEGACY, "client-ts1.mjs"),
        Client("ts1-sse", Era.HTTP_SSE, "client-ts1.mjs", "sse"),
        Client("ts2-auto", Era.BOTH, "client-ts2.mjs", "auto"),
        Client("ts2-legacy", Era.LEGACY, "client-ts2.mjs", "legacy"),
        Client("py1", Era.LEGACY, "client_py1.py"),
        Client("py1-sse", Era.HTTP_SSE, "client_py1.py", "sse"),
        Client("py2-auto", Era.BOTH, "client_py2.py", "auto"),
        Client("py2-legacy", Era.LEGACY, "client_py2.py", "legacy"),
        Client("py2-modern", Era.MODERN, "client_py2.py", "2026-07-28"),
    ]
}

# Conversations that use the features beyond tool calls.
TOUR_SERVER = Server("tour", Era.BOTH, "tour_server_py2.py")
TOURS = [
    (Client("tour-ts1", Era.LEGACY, "tour-client-ts1.mjs"), SERVERS["everything"]),
    (Client("tour-ts1-sse", Era.HTTP_SSE, "tour-client-ts1.mjs", "sse"), SERVERS["everything-sse"]),
    (Client("tour-py2-legacy", Era.LEGACY, "tour_client_py2.py", "legacy"), TOUR_SERVER),
    (Client("tour-py2-auto", Era.BOTH, "tour_client_py2.py", "auto"), TOUR_SERVER),
]
# Agent frameworks. Each connects a given number of times, lists every tool and calls `add`.
AGENTS = [
    Client("ai-sdk", Era.BOTH, "agent-ai-sdk.mjs"),
    Client("mcp-remote", Era.LEGACY, "agent-mcp-remote.mjs"),
    Client("langchain", Era.LEGACY, "agent_langchain_py1.py"),
    Client("openai-agents", Era.BOTH, "agent_openai_py2.py"),
]
PAGED_SERVERS = {
    server.name: server
    for server in [
        Server("paged", Era.BOTH, "paged_server_py2.py"),
        Server("paged-stateless", Era.BOTH, "paged_server_py2.py", "stateless"),
    ]
}

PAIRS = [(client, server) for server in SERVERS.values() for client in CLIENTS.values() if client.eras & server.eras]


def each(pairs: list[tuple[Client, Server]], sample: Collection[str] | None = None) -> pytest.MarkDecorator:
    """Runs a test for each pair. Given a sample of their ids, the other pairs run only with `--all`."""
    named = {f"{client.name}-to-{server.name}": (client, server) for client, server in pairs}
    usual = named.keys() if sample is None else set(sample)
    assert usual <= named.keys(), f"no such pairs: {usual - named.keys()}"
    cases = [
        pytest.param(*pair, id=name, marks=() if name in usual else pytest.mark.exhaustive)
        for name, pair in named.items()
    ]
    return pytest.mark.parametrize(("client", "server"), cases)


def exhaustive(*values: str) -> object:
    """Parameters that a test gets only with `--all`."""
    return pytest.param(*values, marks=pytest.mark.exhaustive)
