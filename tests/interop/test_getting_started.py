"""The commands of the first page, in their order, on a FastMCP server with a failing tool."""

from common.processes import free_port
from harness.recipes import Manual
from harness.releases import start_releases
from harness.shop import TYPESCRIPT


def test_the_page_leads_to_the_failing_call(processes):
    (server,), port, admin = start_releases(processes, (2, "/mcp")), free_port(), free_port()
    manual = Manual(processes, "docs/guides/getting-started.md", {3000: server, 8080: port})
    assert "client-stuck" in manual.run("demo")

    # The page relies on the default ports, which a test cannot count on having.
    manual.env |= {"MCP_LOOKOUT_LISTEN": f"127.0.0.1:{port}", "MCP_LOOKOUT_ADMIN": f"127.0.0.1:{admin}"}
    manual.start("proxy").wait_for_port(admin)
    probe = manual.start("probe")
    assert probe.wait() in (0, 1) and "Checklist for" in probe.stdout
    processes.start("agent", TYPESCRIPT.command(f"http://127.0.0.1:{port}/mcp", "agent", 1, 8)).output()

    assert manual.run("report", expected_code=1).startswith("1 tool failing")
    shown = manual.run("calls")
    assert "Request\n" in shown and "Response\n" in shown and "curl " in shown
