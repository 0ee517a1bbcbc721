"""The way from a finding to its call: in a browser, with `calls` and `show`, and back to the server with curl."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

from common.processes import DEADLINE_SECONDS, Processes
from harness.lookout import Lookout
from harness.paths import binary


def calls(processes: Processes, lookout: Lookout, *filters: str) -> list[Any]:
    listed = processes.start("calls", [binary(), "calls", lookout.admin_url, "--json", *filters]).output()
    return [json.loads(line) for line in listed.splitlines()]


def show(processes: Processes, lookout: Lookout, call: str, output_format: str) -> str:
    return processes.start("show", [binary(), "show", call, lookout.admin_url, "--format", output_format]).output()


def repeat(processes: Processes, script: str, secrets: Mapping[str, str] | None = None) -> str:
    """What the server answers to a script of curl commands."""
    return processes.start("curl", ["sh", "-c", script], {"no_proxy": "*", **(secrets or {})}).output()


def open_first_finding(lookout: Lookout, words: list[str]) -> tuple[str, str, Any]:
    """Opens the call of the most urgent finding, which must show these words. Gives its id, curl script and HAR."""
    patience = DEADLINE_SECONDS * 1000
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as app:
        page = app.new_page(permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(patience)
        page.goto(lookout.admin_url)
        page.locator("#findings .card").first.get_by_role("link", name="Open the call").first.click()
        dialog = page.get_by_role("dialog")
        for part in words:
            expect(dialog.locator(".wire")).to_contain_text(part, timeout=patience)
        dialog.get_by_role("button", name="Copy as curl").click()
        expect(dialog).to_contain_text("Copied.", timeout=patience)
        with page.expect_download() as download:
            dialog.get_by_role("link", name="Download HAR").click()
        har = json.loads(Path(download.value.path()).read_text())
        return page.url.rpartition("call=")[2], page.evaluate("navigator.clipboard.readText()"), har


def follow(processes: Processes, lookout: Lookout, filters: list[str], words: list[str]) -> str:
    """The page and `calls` lead to the same call, which shows these words. Gives the script that repeats it."""
    call, script, har = open_first_finding(lookout, words)
    assert call in [one["id"] for one in calls(processes, lookout, *filters)]
    shown = show(processes, lookout, call, "text")
    print(shown, script)
    assert [part for part in words if part not in shown] == []
    assert show(processes, lookout, call, "curl") == script
    assert json.loads(show(processes, lookout, call, "har")) == har
    return script
