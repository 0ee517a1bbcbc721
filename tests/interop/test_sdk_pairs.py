"""Every SDK client against every SDK server that shares an era, and tours of the features beyond tool calls."""

import pytest

from harness.faults import assert_reported, real_faults
from harness.lookout import Lookout
from harness.peers import CLIENTS, SERVERS, Client, Era, Server

PAIRS = [(client, server) for server in SERVERS.values() for client in CLIENTS.values() if client.eras & server.eras]
TOUR_SERVER = Server("tour", Era.BOTH, "tour_server_py2.py")
TOURS = [
    (Client("tour-ts1", Era.LEGACY, "tour-client-ts1.mjs"), SERVERS["everything"]),
    (Client("tour-ts1-sse", Era.HTTP_SSE, "tour-client-ts1.mjs", "sse"), SERVERS["everything-sse"]),
    (Client("tour-py2-legacy", Era.LEGACY, "tour_client_py2.py", "legacy"), TOUR_SERVER),
    (Client("tour-py2-auto", Era.BOTH, "tour_client_py2.py", "auto"), TOUR_SERVER),
]


def each(pairs):
    return pytest.mark.parametrize(("client", "server"), pairs, ids=[f"{c.name}-to-{s.name}" for c, s in pairs])


def converse_directly_and_proxied(processes, client, url):
    lookout = Lookout(processes, url)
    direct, proxied = client.start(processes, url), client.start(processes, lookout.url)
    assert proxied.output() == direct.output()
    return lookout


@each(PAIRS)
def test_pair(processes, server_url, client, server):
    lookout = converse_directly_and_proxied(processes, client, server_url(server.name))
    assert lookout.total("tool_calls_total", outcome="ok") == 3
    assert lookout.total("tool_calls_total", outcome="tool_error") == 1
    assert_reported(lookout.stop(), real_faults(client.name, server.name))


@each(TOURS)
def test_tour(processes, client, server):
    lookout = converse_directly_and_proxied(processes, client, server.serve(processes))
    assert lookout.total("requests_total", method="prompts/get", outcome="ok") == 1
    assert_reported(lookout.stop(), real_faults(client.name, server.name))
