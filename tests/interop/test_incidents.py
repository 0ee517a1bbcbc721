"""Incidents on FastMCP behind nginx. The text of `report` alone names the cause and whom it hits, and nobody else.

The status page and `calls` then lead to the failing request, and its curl command meets the same fault.
"""

import json
import re

from common.processes import wait_until
from harness.record import calls, follow, repeat
from harness.reports import printed, report, steps
from harness.shop import PYTHON, TYPESCRIPT, Shop


def alarms(processes, shop):
    """The paragraphs in which the text report gives its errors and warnings."""
    text = printed(processes, ["report", shop.lookout.admin_url], "text")
    print(text)
    return [paragraph for paragraph in text.split("\n\n") if paragraph.startswith(("error:", "warning:"))]


def assert_explained(processes, shop, *, check, cause, spares):
    """There is one alarm, in this check. It matches every pattern of `cause`, and names none that it `spares`."""
    found = alarms(processes, shop)
    assert len(found) == 1, found
    (alarm,) = found
    assert check in alarm.splitlines()[0]
    assert [pattern for pattern in cause if not re.search(pattern, alarm, re.IGNORECASE)] == []
    assert [name for name in spares if name in alarm] == []


def final_report(processes, shop):
    checklist = report(processes, "report", shop.lookout.admin_url)
    shop.lookout.stop()
    return checklist


def troubled(checklist):
    """The clients that the table shows as stopped at some step."""
    return {client for client, row in steps(checklist).items() if {"stuck", "failing"} & set(row.values())}


def test_a_failing_tool(processes):
    shop = Shop(processes)
    assert shop.visit(TYPESCRIPT, "support-desk", calls=50) == {"answered": 100}
    assert alarms(processes, shop) == []

    shop.start_fault("orders")
    assert shop.visit(TYPESCRIPT, "support-desk", calls=40) == {"answered": 68, "failed": 12}
    assert shop.visit(PYTHON, "night-batch") == {"answered": 2}
    shop.lookout.assert_total(182, "tool_calls_total")

    cause = ["track_order", "warehouse_id", "fail", "support-desk", r"at fault\s+the server"]
    assert_explained(processes, shop, check="tool-health", cause=cause, spares=["check_stock", "night-batch"])
    script = follow(processes, shop.lookout, ["--tool=track_order", "--grep=warehouse_id"], ["warehouse_id"])
    assert "warehouse_id" in repeat(processes, script)
    shop.lookout.assert_total(183, "tool_calls_total")
    tools = {row["tool"]: row for row in final_report(processes, shop)["tools"]}
    assert {name: (row["calls"], row["failures"]) for name, row in tools.items()} == {
        "track_order": (92, 13),
        "check_stock": (91, 0),
    }
    (error,) = tools["track_order"]["errors"]
    assert error["count"] == 13 and "warehouse_id" in error["pattern"]


def test_a_slowed_tool(processes):
    shop = Shop(processes)
    assert shop.visit(TYPESCRIPT, "support-desk", calls=50) == {"answered": 100}
    assert alarms(processes, shop) == []

    shop.start_fault("stock")
    assert shop.visit(TYPESCRIPT, "support-desk", calls=12) == {"answered": 24}
    shop.lookout.assert_total(124, "tool_calls_total")

    cause = ["check_stock", "slow|longer", "support-desk", r"at fault\s+the server"]
    assert_explained(processes, shop, check="tool-health", cause=cause, spares=["track_order"])
    slow = ["--tool=check_stock", "--slower-than=1900ms"]
    script = follow(processes, shop.lookout, slow, ["check_stock", "are in stock"])
    known = len(calls(processes, shop.lookout, *slow))
    assert "are in stock" in repeat(processes, script)
    wait_until(lambda: len(calls(processes, shop.lookout, *slow)) == known + 1, "one more call is slow")
    tools = {row["tool"]: row for row in final_report(processes, shop)["tools"]}
    assert tools["check_stock"]["p95_ms"] > 1500 > tools["track_order"]["median_ms"]


def test_one_client_is_locked_out(processes):
    shop = Shop(processes, nginx="if ($http_user_agent ~* python) { return 403; }")
    assert shop.visit(TYPESCRIPT, "support-desk") == {"answered": 2}
    assert shop.visit(PYTHON, "night-batch", connections=4) == {"refused": 4}
    assert shop.visit(TYPESCRIPT, "storefront") == {"answered": 2}
    shop.lookout.assert_total(4, "tool_calls_total")

    cause = ["night-batch", "403", "nginx"]
    assert_explained(processes, shop, check="clients", cause=cause, spares=["support-desk", "storefront"])
    script = follow(processes, shop.lookout, ["--client=night-batch", "--failed"], ["HTTP 403", "night-batch"])
    assert "403 Forbidden" in repeat(processes, script)
    assert troubled(final_report(processes, shop)) == {"night-batch"}


def test_replicas_do_not_share_sessions(processes):
    shop = Shop(processes, replicas=2)
    assert shop.visit(TYPESCRIPT, "support-desk", connections=4) == {"refused": 4}
    # This one speaks the modern era, which has no sessions.
    assert shop.visit(PYTHON, "night-batch", connections=4) == {"answered": 8}
    shop.lookout.assert_total(8, "tool_calls_total")

    cause = ["support-desk", "session", "404", "replica|instance", r"at fault\s+the server"]
    assert_explained(processes, shop, check="sessions", cause=cause, spares=["night-batch"])
    script = follow(processes, shop.lookout, ["--client=support-desk", "--failed"], ["HTTP 404", "Session not found"])
    assert "Session not found" in repeat(processes, script)
    assert troubled(final_report(processes, shop)) == {"support-desk"}


def test_a_failing_refresh(processes, tmp_path):
    shop = Shop(processes, oauth=True)
    assert shop.visit(TYPESCRIPT, "support-desk") == {"answered": 2}
    assert alarms(processes, shop) == []

    shop.start_fault("refresh")
    assert shop.visit(TYPESCRIPT, "support-desk", connections=3) == {"refused": 3}
    # A first sign-in needs no refresh.
    assert shop.visit(TYPESCRIPT, "storefront") == {"answered": 2}
    shop.lookout.assert_total(4, "tool_calls_total")

    cause = ["support-desk", "refresh", "500", r"at fault\s+the server"]
    assert_explained(processes, shop, check="auth", cause=cause, spares=["storefront"])
    # Before the request is repeated, since curl is one more client that fails.
    assert troubled(report(processes, "report", shop.lookout.admin_url)) == {"support-desk"}
    script = follow(processes, shop.lookout, ["--grep=/token", "--failed"], ["HTTP 500", "refresh_token=[redacted]"])
    held = json.loads((tmp_path / "support-desk.credentials.json").read_text())
    assert "500 Internal" in repeat(processes, script, {"MCP_REFRESH_TOKEN": held["tokens"]["refresh_token"]})
    assert "storefront" not in troubled(final_report(processes, shop))
