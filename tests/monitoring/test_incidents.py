"""What the dashboards and alerts make of an incident, from real traffic through a proxy to a real Prometheus."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

import pytest

from common import web
from common.processes import Processes, wait_until
from common.prometheus import Prometheus
from project import BINARY, interpolate, queries, time_variables
from shop import Proxy, ShopServer, serving
from stack import shipped_config

QUERIES = dict(queries())


class Monitor(Prometheus):
    def panel(self, name: str, label: str, seconds: int = 3600) -> dict[str, float]:
        """The values of one of the overview's queries over this time range, by a label."""
        query = QUERIES[f"mcp-lookout-overview/{name}"]["expr"]
        rows = self.get("query", query=interpolate(query, upstream=".+", **time_variables(seconds, seconds)))["result"]
        return {row["metric"][label]: float(row["value"][1]) for row in rows}

    def alerts(self) -> set[tuple[str, str, str]]:
        """The name, subject and severity of each alert that the traffic so far raises, pending ones included."""
        self.catch_up()
        now = time.time()

        def is_fresh() -> bool:
            groups = self.get("rules")["groups"]
            return all(datetime.fromisoformat(group["lastEvaluation"]).timestamp() > now for group in groups)

        wait_until(is_fresh, "every rule is evaluated")
        labels = [alert["labels"] for alert in self.get("alerts")["alerts"]]
        return {(one["alertname"], subject(one), one["severity"]) for one in labels}

    def pages(self) -> set[tuple[str, str]]:
        return {(name, about) for name, about, severity in self.alerts() if severity == "critical"}


def subject(labels: dict[str, str]) -> str:
    return labels.get("rule") or labels.get("tool") or labels.get("client", "")


@contextmanager
def monitored(server: type[BaseHTTPRequestHandler], folder: Path) -> Iterator[tuple[Proxy, Monitor]]:
    with serving(server) as upstream, (proxy := Proxy(upstream, folder)).running(), Processes(folder) as processes:
        monitor = Monitor(processes, [proxy.admin_port], shipped_config())
        monitor.catch_up()
        yield proxy, monitor


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[Proxy, Monitor]]:
    """Each test has clients and tools of its own."""
    with monitored(ShopServer, tmp_path_factory.mktemp("shop")) as running:
        yield running


def test_a_new_tools_and_clients_first_burst_is_counted(shop: tuple[Proxy, Monitor]) -> None:
    proxy, monitor = shop
    wait_until(lambda: monitor.value("mcp_lookout_uptime_seconds > 3"), "the proxy is older than the second range")
    proxy.greet("newcomer")
    proxy.send("tools/list", client="newcomer")
    for query in ["unicorn"] * 5 + ["rust"] * 2:
        proxy.call("newcomer", "lookup", query)
    monitor.catch_up()
    # A young process's series count whole anyway, so the second range begins after this one did.
    uptime = monitor.value("mcp_lookout_uptime_seconds")
    for seconds in 3600, int(uptime) - 1:
        assert monitor.panel("Tools in the time range/A", "tool", seconds)["lookup"] == 7
        assert monitor.panel("Tools in the time range/B", "tool", seconds)["lookup"] == pytest.approx(5 / 7)
        assert monitor.panel("Errors by client/A", "client", seconds)["newcomer"] == pytest.approx(5 / 9)


def test_a_stuck_client_pages_and_shows_at_its_step(shop: tuple[Proxy, Monitor]) -> None:
    proxy, monitor = shop
    proxy.greet("welcome")
    for _ in range(4):
        proxy.greet("locked-out")
    assert {page for page in monitor.pages() if page[0] != "McpToolFailing"} == {("McpClientStuck", "locked-out")}
    reach = monitor.panel("Clients and their steps/B", "client")
    assert (reach["locked-out"], reach["welcome"]) == (4, 1)


def test_a_tool_that_fails_three_calls_in_ten_pages(shop: tuple[Proxy, Monitor]) -> None:
    proxy, monitor = shop
    for _ in range(30):
        proxy.call("buyer", "order")
    assert ("McpToolFailing", "order") not in monitor.pages()
    for number in range(60):
        proxy.call("buyer", "order", f"bomb {number}" if number % 10 in (2, 5, 8) else "rust")
    assert ("McpToolFailing", "order") in monitor.pages()
    assert monitor.panel("Tools that fail or have slowed/A", "tool")["order"] > 0


def test_a_tool_that_slows_down_warns(shop: tuple[Proxy, Monitor]) -> None:
    proxy, monitor = shop
    for query in ["rust"] * 40 + ["snail"] * 12:
        proxy.call("analyst", "export", query)
    assert {alert for alert in monitor.alerts() if alert[1] == "export"} == {("McpToolSlow", "export", "warning")}


def test_a_release_is_shown_and_marked(shop: tuple[Proxy, Monitor]) -> None:
    proxy, monitor = shop
    proxy.greet("reader")
    monitor.catch_up()
    assert monitor.panel("Server version changed", "upstream") == {}
    ShopServer.version = "3.0"
    proxy.greet("reader")
    monitor.catch_up()
    assert monitor.panel("Server version/A", "version")["3.0"] == 1
    assert list(monitor.panel("Server version changed", "upstream").values()) == [1]


class CarelessServer(ShopServer):
    """Lists a tool without a schema, whose every call crashes and quotes the caller's token."""

    def result(self, params: dict[str, Any]) -> dict[str, Any]:
        if "clientInfo" in params:
            return super().result(params)
        if "name" not in params:
            return {"tools": [{"name": "stock", "description": "Counts the stock."}]}
        return {"content": [{"type": "text", "text": f"KeyError: {self.headers['Authorization']}"}], "isError": True}


def test_the_probe_pages_nobody_and_an_agent_that_meets_the_same_faults_does(tmp_path: Path) -> None:
    token = "k7Qm2Xv9Lp4Rt8Wz3Nb6"
    faults = {("McpServerError", "tool-schema-invalid"), ("McpServerError", "token-echoed")}
    with monitored(CarelessServer, tmp_path) as (proxy, monitor), Processes(tmp_path) as processes:
        url = f"http://{proxy.listen}/mcp"
        calls = [f'--call=stock={{"query": "item {number}"}}' for number in range(8)]
        probe = processes.start("probe", [BINARY, "probe", url, "--burst", *calls], {"MCP_LOOKOUT_TOKEN": token})
        assert probe.wait() == 1, probe.stderr
        assert {(*fault, "warning") for fault in faults} <= monitor.alerts()
        assert monitor.value('sum(mcp_lookout_violations_total{rule="tool-never-works"})') > 0
        assert monitor.pages() == set()

        for method, params in ("tools/list", {}), ("tools/call", {"name": "stock", "arguments": {}}):
            web.post(url, {"id": 1, "method": method, "params": params}, {"Authorization": f"Bearer {token}"})
        assert faults | {("McpToolFailing", "stock")} <= monitor.pages()
