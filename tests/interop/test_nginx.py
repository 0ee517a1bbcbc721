"""A real nginx between the proxy and an SDK server: `sse-buffered` fires when it buffers, and only then."""

import pytest

from harness.faults import assert_reported
from harness.gateways import nginx
from harness.lookout import Lookout
from harness.peers import CLIENTS

UNBUFFERED = "proxy_http_version 1.1; proxy_buffering off;"
GZIP = "proxy_http_version 1.1; gzip on; gzip_types *;"

# Each is a chain of nginx servers, the one next to the MCP server first.
STREAMING = {"defaults": [""], "buffering-off": [UNBUFFERED], "gzip-with-header": [GZIP]}
BUFFERING = {
    "header-ignored": ["proxy_ignore_headers X-Accel-Buffering;"],
    # The first nginx consumes X-Accel-Buffering, so the second never sees it.
    "gzip-without-header": [UNBUFFERED, GZIP],
}

each_pair = pytest.mark.parametrize(("client", "server"), [("ts1", "py1"), ("py2-auto", "ts2")])


def converse(processes, client, url, chain):
    for directives in chain:
        url = nginx(processes, url, directives)
    lookout = Lookout(processes, url)
    return CLIENTS[client].start(processes, lookout.url).output(), lookout.stop()


@each_pair
@pytest.mark.parametrize("setup", STREAMING)
def test_streaming_is_not_reported(processes, server_url, client, server, setup):
    output, violations = converse(processes, client, server_url(server), STREAMING[setup])
    assert "progress 1,2" in output
    assert_reported(violations, set())


@each_pair
@pytest.mark.parametrize("setup", BUFFERING)
def test_buffering_is_reported(processes, server_url, client, server, setup):
    _, violations = converse(processes, client, server_url(server), BUFFERING[setup])
    assert_reported(violations, {("sse-buffered", "server")})
    assert [violation["tool"] for violation in violations] == ["slow"]
