"""Every query of the dashboards and alerts, against a real Prometheus that scrapes the demo."""

import re

import pytest

from common import web
from common.processes import Processes
from project import DASHBOARDS, PROMETHEUS_CONFIG, interpolate, queries, run, time_variables
from stack import MonitoredDemo

# The demo's server keeps its version, so test_incidents.py has that annotation.
QUERIES = {name: query for name, query in queries() if not name.endswith("Server version changed")}
SELECTOR = re.compile(r"(?<![:\w])mcp_lookout_\w+(?:\{[^}]*\})?")


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("stack")) as processes:
        running = MonitoredDemo(processes)
        assert running.data("count(mcp_lookout_build_info) == 2")
        yield running


@pytest.fixture(scope="module")
def variables(prometheus):
    """Each dashboard's variables, resolved in order as Grafana resolves "All"."""
    resolved = {}
    for uid, dashboard in DASHBOARDS.items():
        values = resolved[uid] = time_variables(3600, 60)
        for variable in dashboard["templating"]["list"]:
            if variable["type"] != "query":
                continue
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            options = prometheus.get(f"label/{label}/values", **{"match[]": interpolate(selector, **values)})
            values[variable["name"]] = f"({'|'.join(options)})".replace(".", r"\\.")
    return resolved


def test_variables_offer_the_upstream_and_both_replicas(variables):
    assert {values["upstream"] for values in variables.values()} == {"(demo)"}
    assert len(variables["mcp-lookout-proxy"]["instance"].split("|")) == 2


@pytest.mark.parametrize("name", QUERIES)
def test_query_returns_data(prometheus, variables, name):
    query = QUERIES[name]
    expr = interpolate(query["expr"], **variables[name.split("/")[0]])
    found = prometheus.data(expr, query.get("instant", False))
    assert found, expr
    # An `or` must not hide a misspelt name.
    for selector in SELECTOR.findall(expr):
        assert prometheus.data(selector), selector
    for label in re.findall(r"\{\{(\w+)\}\}", query.get("legendFormat") or query["textFormat"]):
        assert all(label in series["metric"] for series in found)


@pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=list(DASHBOARDS))
def test_tables_get_the_columns_that_they_arrange(prometheus, variables, dashboard):
    for panel in (panel for panel in dashboard["panels"] if panel["type"] == "table"):
        labels = {name for name in panel["transformations"][1]["options"]["indexByName"] if "Value" not in name}
        for target in panel["targets"]:
            rows = prometheus.data(interpolate(target["expr"], **variables[dashboard["uid"]]))
            assert {frozenset(row["metric"]) for row in rows} == {frozenset(labels)}, panel["title"]


def test_every_status_gets_the_colour_of_its_class(prometheus: MonitoredDemo) -> None:
    panels = {panel["title"]: panel for panel in DASHBOARDS["mcp-lookout-overview"]["panels"]}
    overrides = panels["HTTP exchanges by status"]["fieldConfig"]["overrides"]

    def matches(matcher: dict[str, str], status: str) -> bool:
        if matcher["id"] == "byRegexp":
            return re.search(matcher["options"].strip("/"), status) is not None
        return matcher["options"] == status

    assert prometheus.data('mcp_lookout_exchanges_total{status="403"}')
    for status in prometheus.get("label/status/values"):
        settings = [one["properties"][0]["value"] for one in overrides if matches(one["matcher"], status)]
        expected = {"2": "green", "3": "blue", "4": "orange", "5": "red", "n": "gray"}[status[0]]
        assert [setting["fixedColor"] for setting in settings] == [expected], status


def test_alerts_select_series_that_exist(prometheus):
    selectors = set(SELECTOR.findall((PROMETHEUS_CONFIG / "alerts.yml").read_text())) - {"mcp_lookout_docs"}
    assert [selector for selector in selectors if not prometheus.data(selector)] == []


def test_the_demos_faults_raise_alerts_that_link_to_their_rules(prometheus):
    expected = {
        ("McpServerError", "docs/rules.md#token-echoed"),
        ("McpServerWarning", "docs/rules.md#sse-buffered"),
        ("McpClientError", "docs/rules.md#session-id-missing"),
        ("McpClientStuck", "docs/clients.md#the-table"),
        ("McpToolFailing", "docs/incidents.md#a-tool-fails-or-misbehaves"),
        ("McpCertificateExpiring", "docs/rules.md#certificate-expiring"),
    }

    def raised():
        alerts = prometheus.get("alerts")["alerts"]
        return {(alert["labels"]["alertname"], alert["annotations"]["runbook_url"]) for alert in alerts}

    assert prometheus.eventually(lambda: expected <= raised()), raised()


def test_promtool_accepts_the_metrics_of_both_replicas(prometheus):
    assert prometheus.data("mcp_lookout_toolset_changes_total > 0")
    targets = prometheus.get("targets")["activeTargets"]
    assert [run("promtool", "check", "metrics", input=web.get(target["scrapeUrl"])) for target in targets] == ["", ""]
