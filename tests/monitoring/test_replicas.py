"""The dashboards' own queries on made-up replicas, where the right answer is known."""

from pathlib import Path

import pytest
import yaml

from project import interpolate, queries, run, time_variables

STATES = ["not_checked", "passed", "risk", "failed"]  # by rank


def evaluate(tmp_path, panel, series, expected, at="10m"):
    expr = interpolate(dict(queries())[panel]["expr"], upstream="shop", **time_variables(600, 600))
    samples = [{"labels": labels, "value": value} for labels, value in expected.items()]
    test = {
        "interval": "1m",
        "input_series": [{"series": f"mcp_lookout_{name}", "values": values} for name, values in series.items()],
        # Rounded, because promtool compares exactly.
        "promql_expr_test": [{"expr": f"round(1000 * ({expr})) / 1000", "eval_time": at, "exp_samples": samples}],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
    run("promtool", "test", "rules", tmp_path / "test.yml")


def test_the_worst_state_wins_and_evidence_beats_none(tmp_path):
    pairs = [(a, b) for a in STATES for b in STATES]
    series = {
        f'check_state{{instance="{i}", upstream="shop", check="{a} {b}", state="{state}"}}': f"{state == own:d}x10"
        for a, b in pairs
        for i, own in enumerate([a, b])
        for state in STATES
    }
    expected = {f'{{upstream="shop", check="{a} {b}"}}': max(STATES.index(a), STATES.index(b)) for a, b in pairs}
    evaluate(tmp_path, "mcp-lookout-overview/Checklist of $upstream/A", series, expected)


def test_error_shares_weigh_replicas_by_their_traffic(tmp_path):
    series = {
        'tool_calls_total{instance="a", upstream="shop", tool="pay", outcome="tool_error"}': "0+1x10",
        'tool_calls_total{instance="b", upstream="shop", tool="pay", outcome="ok"}': "0+9x10",
        'tool_calls_total{instance="b", upstream="shop", tool="find", outcome="throttled"}': "0+5x10",
        'tool_calls_total{instance="b", upstream="shop", tool="idle", outcome="ok"}': "7x10",
        'tool_calls_total{instance="b", upstream="wiki", tool="pay", outcome="tool_error"}': "0+5x10",
    }
    expected = {'{tool="pay"}': 0.1, '{tool="find"}': 0}
    evaluate(tmp_path, "mcp-lookout-streams-and-tools/Errors by tool/A", series, expected)


def test_quantiles_come_from_all_replicas_buckets(tmp_path):
    calls_within = {"fast": {"1": 99, "2": 99, "+Inf": 99}, "slow": {"1": 0, "2": 1, "+Inf": 1}}
    series = {
        f'tool_call_duration_seconds_bucket{{instance="{replica}", upstream="shop", le="{le}"}}': f"0+{calls}x10"
        for replica, buckets in calls_within.items()
        for le, calls in buckets.items()
    }
    evaluate(tmp_path, "mcp-lookout-overview/Tool call p95/A", series, {"{}": 0.96})


def test_counts_add_up_across_replicas_and_restarts(tmp_path):
    series = {
        'streams_total{instance="a", upstream="shop", ending="cut"}': "0 0 1 2 3 0 1 1 1 1 1",
        'streams_total{instance="b", upstream="shop", ending="cut"}': "40x5 42x4",
    }
    evaluate(tmp_path, "mcp-lookout-streams-and-tools/Cut streams/A", series, {"{}": 6})


OLD = "9000+60x20"
# A process's uptime and a counter of it, over 20 minutes; and what the last 10 added.
HISTORIES = {
    "a new series of an old process": (OLD, "_x15 7x5", 7),
    "a new series at its first scrape": (OLD, "_x20 7", 7),
    "a new process": ("_x15 5+60x5", "_x15 7x5", 7),
    "a new process that has ended": ("_x13 5+60x2 stale", "_x13 7x2 stale", 7),
    "a restart": ("9000+60x14 5+60x5", "40x14 7x5", 7),
    "a burst before the range": (OLD, "_x5 7x15", 0),
    "an old process that was not scraped before": ("_x15 9000+60x5", "_x15 7x5", 0),
    "failed scrapes": ("9000+60x12 stale _ 9900+60x5", "7x12 stale _ 7x5", 0),
    "a young process that has ended": ("_x8 5+60x4 stale", "_x8 7x4 stale", 0),
    "a series that a restart ended": ("9000+60x14 5+60x5", "40x14 stale", 0),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_first_burst_counts_and_history_does_not(tmp_path: Path, name: str) -> None:
    uptime, counter, added = HISTORIES[name]
    series = {'uptime_seconds{instance="a"}': uptime, 'tool_calls_total{instance="a", upstream="shop"}': counter}
    panel = "mcp-lookout-overview/Tools in the time range/A"
    evaluate(tmp_path, panel, series, {'{upstream="shop"}': added}, at="20m")
