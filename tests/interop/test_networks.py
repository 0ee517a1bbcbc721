"""The recipes of docs/guides/networks.md, with FastMCP behind real gateways."""

import json
from urllib.request import Request

import pytest

from common import web
from common.processes import Processes, free_port
from harness import network
from harness.lookout import Lookout
from harness.paths import binary
from harness.peers import Era, Server
from harness.recipes import Manual
from harness.releases import INTEGRATION_TEST, start_releases
from harness.reports import fired, report, rules
from harness.shop import TYPESCRIPT

PASSWORD = "plum-and-pear"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Billing is release 1, and search is release 2. They have tools of the same names."""
    with Processes(tmp_path_factory.mktemp("servers")) as started:
        ports = start_releases(started, (1, "/billing/mcp"), (2, "/search/mcp"), (1, "/mcp"))
        yield dict(zip(["billing", "search", "plain"], ports, strict=True))


@pytest.fixture
def manual(processes):
    network.issue_certificates(processes)
    page = Manual(processes, "docs/guides/networks.md", {})
    page.give_integration_test(INTEGRATION_TEST)
    return page


def lookout(processes, *arguments):
    process = processes.start("lookout", [binary(), *arguments])
    process.wait()
    return process


def visit(processes, url):
    outcomes = json.loads(processes.start("client", TYPESCRIPT.command(url, "clerk", 1, 8)).output())
    assert outcomes["answered"] and not outcomes.get("refused")


@pytest.mark.parametrize("start_gateway", [network.mutual_tls_nginx, network.mutual_tls_haproxy])
def test_two_servers_behind_one_host_name_are_audited_apart(processes, servers, manual, start_gateway):
    manual.ports |= {8443: start_gateway(processes, servers["billing"]), 3100: servers["search"]}
    manual.run("mutual-tls")
    port, admin = free_port(), free_port()
    addresses = ["--listen", f"127.0.0.1:{port}", "--admin", f"127.0.0.1:{admin}"]
    proxy = processes.start("lookout", [binary(), "proxy", "--config", manual.save("paths.toml"), *addresses])
    proxy.wait_for_port(admin)
    for name in "billing", "search":
        visit(processes, f"http://127.0.0.1:{port}/{name}/mcp")

    billing, search = (
        report(processes, "report", f"127.0.0.1:{admin}", "--upstream", name) for name in servers if name != "plain"
    )
    assert rules(billing)["toolset-differs-from-pin"]["state"] == "passed"
    assert rules(billing)["client-certificate-required"]["state"] == "passed"
    assert "tool-failing" in fired(search) - fired(billing)
    assert [one["toolsets"][0]["tool_count"] for one in (billing, search)] == [3, 4]

    def answer(path):
        return web.send(Request(f"http://127.0.0.1:{port}{path}")).text

    assert "mcp-lookout" not in answer("/.well-known/oauth-protected-resource/search/mcp")
    assert "no upstream is configured for this path" in answer("/.well-known/oauth-protected-resource")


@pytest.mark.parametrize("start_gateway", [network.mutual_tls_nginx, network.mutual_tls_haproxy])
def test_a_missing_or_refused_client_certificate_is_named(processes, servers, manual, start_gateway):
    url = f"https://127.0.0.1:{start_gateway(processes, servers['plain'])}/mcp"
    stranger = ["--upstream-cert", "stranger.pem", "--upstream-key", "stranger.key"]
    for flags, words in ([], "wants a client certificate"), (stranger, "refused the certificate in --upstream-cert"):
        printed = lookout(
            processes, "run", "--upstream", url, "--upstream-ca", "ca.pem", *flags, "--", "./integration-test"
        )
        assert words in printed.stdout


def test_one_proxy_before_a_gateway_keeps_its_servers_apart(processes, servers):
    origin = f"http://127.0.0.1:{network.gateway(processes, {f'/{name}': servers[name] for name in servers})}"
    lookout(processes, "pin", f"{origin}/billing/mcp", "--output", "billing.pin.json").output()
    proxy = Lookout(processes, f"{origin}/billing/mcp", "--pin", "billing.pin.json")
    for name in "billing", "search", "billing":
        visit(processes, f"http://127.0.0.1:{proxy.port}/{name}/mcp")

    checklist = report(processes, "report", proxy.admin_url)
    assert fired(checklist) - {"burst-unthrottled"} == {"tool-error-without-message", "tool-failing"}
    orders = {tool.get("endpoint"): tool["failures"] for tool in checklist["tools"] if tool["tool"] == "track_order"}
    assert orders == {None: 0, "/search": 7}
    assert {(one.get("endpoint"), one["version"]) for one in checklist["servers"]} == {
        (None, "1.0.0"),
        ("/search", "2.0.0"),
    }
    assert {line["path"] for line in proxy.stop() if line["rule"] == "tool-failing"} == {"/search/mcp"}


def test_unix_socket(processes, servers, manual, tmp_path_factory):
    # A socket's path must be short, and a link to it need not be.
    socket = tmp_path_factory.mktemp("s") / "s"
    network.gateway(processes, {"/": servers["plain"]}, socket)
    (processes.folder / "mcp.sock").symlink_to(socket)
    assert "passed       clients" in manual.run("socket")
    assert "track_order" in lookout(processes, "pin", "http://localhost/mcp", "--upstream-socket", "mcp.sock").output()


def test_forward_proxy(processes, servers, manual):
    secure = network.mutual_tls_nginx(processes, servers["plain"])
    port, forward_proxy = network.tinyproxy(processes, PASSWORD, servers["plain"], secure)
    manual.ports |= {3128: port, 3000: servers["plain"]}
    assert "passed       clients" in manual.run("forward-proxy", PROXY_PASSWORD=PASSWORD)
    assert f"CONNECT 127.0.0.1:{servers['plain']}" in forward_proxy.stdout

    refused = manual.start("forward-proxy", PROXY_PASSWORD="wrong-password")
    assert refused.wait() == 1 and "user or password is wrong" in refused.stdout
    assert "wrong-password" not in refused.stdout + refused.stderr

    through = ["--upstream-proxy", f"http://ci:{PASSWORD}@127.0.0.1:{port}"]
    tls = ["--upstream-ca", "ca.pem", "--upstream-cert", "client.pem", "--upstream-key", "client.key"]
    probed = report(processes, "probe", f"https://127.0.0.1:{secure}/mcp", *tls, *through)
    command = rules(probed)["unknown-tool-wrong-channel"]["reproduce"]
    assert PASSWORD not in json.dumps(probed)
    repeated = processes.start(
        "curl", ["sh", "-c", command], {"MCP_PROXY_USER": f"ci:{PASSWORD}", "no_proxy": "", "NO_PROXY": ""}
    )
    answer = repeated.output()
    assert "Connection established" in answer and "server: nginx" in answer and "jsonrpc" in answer
    barred = lookout(processes, "pin", f"http://127.0.0.1:{servers['search']}/search/mcp", *through)
    assert "it must allow CONNECT to this host and port" in barred.stderr


def test_client_credentials(processes, manual):
    port, secret = free_port(), "a secret/with+odd:letters"
    processes.start("vault", Server("vault", Era.BOTH, "token_server_py2.py").command(port, secret)).wait_for_port(port)
    manual.ports |= {3000: port, 9000: port}
    assert "open_vault" in manual.run("token", MCP_LOOKOUT_CLIENT_SECRET=secret)
    refused = manual.start("token", MCP_LOOKOUT_CLIENT_SECRET="another secret")
    assert refused.wait() == 2 and "401 Unauthorized: invalid_client" in refused.stderr
