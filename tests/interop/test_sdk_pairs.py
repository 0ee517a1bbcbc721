"""Every SDK client against every SDK server that shares an era, and tours of the features beyond tool calls."""

from harness.faults import assert_reported, real_faults
from harness.lookout import Lookout
from harness.peers import PAIRS, TOURS, each


def converse_directly_and_proxied(processes, client, url):
    lookout = Lookout(processes, url)
    direct, proxied = client.start(processes, url), client.start(processes, lookout.url)
    assert proxied.output() == direct.output()
    return lookout


@each(PAIRS)
def test_pair(processes, server_url, client, server):
    lookout = converse_directly_and_proxied(processes, client, server_url(server.name))
    lookout.assert_total(3, "tool_calls_total", outcome="ok")
    lookout.assert_total(1, "tool_calls_total", outcome="tool_error")
    assert_reported(lookout.stop(), real_faults(client.name, server.name))


@each(TOURS)
def test_tour(processes, client, server):
    lookout = converse_directly_and_proxied(processes, client, server.serve(processes))
    lookout.assert_total(1, "requests_total", method="prompts/get", outcome="ok")
    assert_reported(lookout.stop(), real_faults(client.name, server.name))
