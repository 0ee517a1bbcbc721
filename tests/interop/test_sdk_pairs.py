"""Every SDK client against every SDK server that shares an era, and tours of the features beyond tool calls."""

from harness.faults import assert_reported, real_faults
from harness.lookout import Lookout
from harness.peers import PAIRS, TOURS, each

# Every client and every server at least once, and each way to settle on an era.
SAMPLE = [
    "ts1-to-everything",
    "py2-auto-to-everything",
    "ts1-sse-to-everything-sse",
    "py1-to-ts1",
    "ts2-auto-to-ts1-json",
    "ts2-auto-to-ts2",
    "ts1-to-ts2",
    "py2-modern-to-ts2-modern",
    "ts2-auto-to-py1",
    "ts2-legacy-to-py1-json",
    "py2-legacy-to-py1-stateless",
    "ts1-to-py1-json-stateless",
    "py1-sse-to-py1-sse",
    "ts1-to-py2",
    "py2-auto-to-py2",
    "ts2-auto-to-py2-json",
    "ts2-legacy-to-py2-stateless",
    "ts2-auto-to-py2-json-stateless",
]


def converse_directly_and_proxied(processes, client, url):
    lookout = Lookout(processes, url)
    direct, proxied = client.start(processes, url), client.start(processes, lookout.url)
    assert proxied.output() == direct.output()
    return lookout


@each(PAIRS, SAMPLE)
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
