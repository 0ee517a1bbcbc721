"""An SDK client authorizes itself at an SDK server through the proxy, and no secret reaches an output."""

import json

import pytest

from common.processes import free_port
from harness.faults import assert_reported
from harness.lookout import Lookout
from harness.paths import PEERS

ADMIN_ROUTES = ("/", "/metrics", "/api/report", "/api/violations")


@pytest.mark.parametrize("issuer", ["behind-the-proxy", "elsewhere"])
@pytest.mark.parametrize(("mode", "faults"), [("healthy", set()), ("leaky", {("token-echoed", "server")})])
def test_oauth_completes_and_no_secret_is_written_out(processes, issuer, mode, faults):
    port, public_port = free_port(), free_port()
    public_url = f"http://127.0.0.1:{public_port}/mcp"
    issuer_port = public_port if issuer == "behind-the-proxy" else free_port()
    server = ["node", PEERS / "oauth-server.mjs", port, public_url, issuer_port, mode]
    processes.start("server", server).wait_for_port(port)
    upstream = f"http://127.0.0.1:{port}/mcp"
    lookout = Lookout(processes, upstream, "--public-url", public_url, "--log-level", "trace", port=public_port)

    client = json.loads(processes.start("client", ["node", PEERS / "oauth-client.mjs", public_url]).output())
    secrets = client["secrets"]
    held = {kind: len(values) for kind, values in secrets.items()}
    assert held == {"client_secret": 1, "code_verifier": 1, "code": 1, "access_token": 2, "refresh_token": 2}
    assert client["answers"] == [f"hello {token}" if mode == "leaky" else "hello" for token in secrets["access_token"]]

    lookout.assert_total(2, "tool_calls_total")
    outputs = {route: lookout.admin(route) for route in ADMIN_ROUTES}
    assert_reported(lookout.stop(), faults)
    outputs |= {"stdout": lookout.process.stdout, "stderr": lookout.process.stderr}
    # Either end of a secret counts: an excerpt may have been cut before it was redacted.
    pieces = [(kind, piece) for kind, values in secrets.items() for s in values for piece in (s[:10], s[-10:])]
    assert [(kind, name) for kind, piece in pieces for name, text in outputs.items() if piece in text] == []
    states = {check["check"]: check["state"] for check in json.loads(outputs["/api/report"])["checks"]}
    assert states["auth"] == "passed"
