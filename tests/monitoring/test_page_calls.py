"""The status page's filters, calls and chart, in headless Chromium."""

import json
import re
from http.server import BaseHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from browser import card, fits_its_width
from project import ROOT
from shop import HOSTILE, Proxy, serving


class StreamingServer(BaseHTTPRequestHandler):
    """Sends a comment and then its answer. The tool `odd` gives content of an unknown type, and all others fail."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        result = {"content": [], "isError": True}
        if request["params"]["name"] == "odd":
            result = {"content": [{"type": "text", "text": HOSTILE + "\u202e"}, {"type": "picture"}]}
        answer = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}, ensure_ascii=False)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("X-Accel-Buffering", "no")
        self.end_headers()
        self.wfile.write(f": working\n\ndata: {answer}\n\n".encode())


@pytest.fixture
def proxy(tmp_path):
    with serving(StreamingServer) as upstream:
        yield Proxy(upstream, tmp_path)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_a_violation_opens_its_call_with_the_field_marked(visit, proxy, scheme, width):
    with proxy.running(), visit(proxy.page, color_scheme=scheme, viewport={"width": width, "height": 900}) as page:
        proxy.call("reader", "mute")
        proxy.call("reader", "odd")
        link = card(page, "message-shape-invalid").get_by_role("link", name="Open the call")
        link.click()
        dialog = page.get_by_role("dialog")
        expect(dialog.locator("mark")).to_have_text(re.compile(r'^\s*"type": "picture"\s*$'))
        expect(dialog.locator(".timeline strong")).to_have_text(["headers", "comment", "message"])
        expect(dialog.locator(".response")).to_contain_text(r"<b id=injected>&amp;\u{202e}")
        expect(dialog.locator(".session .call strong")).to_have_text(["tools/call mute", "tools/call odd"])
        assert page.locator("img, #injected, body script").count() == 0
        assert fits_its_width(page) and dialog.evaluate("one => one.scrollWidth <= one.clientWidth")
        page.screenshot(path=ROOT / f"target/monitoring/screenshots/call-{scheme}-{width}.png")

        page.go_back()
        expect(dialog).to_be_hidden()
        expect(link).to_be_focused()
        page.go_forward()
        page.reload()
        dialog.get_by_role("link", name="tools/call mute").click()
        expect(dialog.get_by_role("heading", name="tool-error-without-message")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("call="))


def test_filters_are_exact_combine_and_go_back(visit, proxy):
    with proxy.running(), visit(proxy.page) as page:
        # The worst tool comes first, so it is not among the ten latest examples.
        for number, client in enumerate(["acme", "acme", "acme-two"]):
            proxy.call(client, "tool1", f"query {number}")
        for number in range(10, 22):
            proxy.call("acme", f"tool{number}")
        finding = card(page, "tool-error-without-message")
        expect(finding).to_contain_text(re.compile(r"15 times.*Symptom"))

        page.locator("#tools").get_by_role("link", name="tool1", exact=True).click()
        expect(finding).to_contain_text("3 times")
        expect(finding.locator("> p .chip")).to_have_text("tool1")
        finding.get_by_role("link", name="acme", exact=True).click()
        expect(finding).to_contain_text("2 times")
        expect(page.locator("#calls .call strong")).to_have_text(["tools/call tool1"] * 2)
        expect(page.locator(".entry summary .about")).to_have_text(["tool1 · acme"])

        page.get_by_role("searchbox").press_sequentially("query 1")
        expect(page.locator("#calls .call")).to_have_count(1)
        expect(page.locator("#feed")).to_contain_text("No recent violation matches these filters.")
        page.go_back()
        expect(page.locator("#calls .call")).to_have_count(2)
        page.go_back()
        expect(finding).to_contain_text("3 times")


def test_an_empty_proxy_gives_its_address_and_a_restart_is_marked(visit, proxy, tmp_path):
    folder = f"--data-dir={tmp_path / 'data'}"
    with visit("about:blank", timezone_id="Asia/Tokyo") as page:
        with proxy.running(folder):
            page.goto(proxy.page)
            expect(page.locator("#traffic")).to_contain_text(f"Point your agents at http://{proxy.listen}/mcp.")
            proxy.call("reader", "mute")
            expect(page.locator("#traffic")).to_contain_text("1 call, 1 failed")
            expect(page.locator("#calls .call")).to_have_count(1)
            proxy.stop()
        with proxy.running(folder):
            proxy.call("reader", "odd")
            expect(page.locator("#traffic")).to_contain_text("2 calls, 1 failed")
            expect(page.locator("#traffic line.start")).to_have_count(2)
            rows = page.locator("#calls .list > *")
            expect(rows).to_have_text([re.compile(text) for text in ("odd", "The proxy restarted", "mute")])
            clock = rows.first.locator("time")
            assert clock.inner_text() == clock.get_attribute("datetime")[11:19]

            page.locator("#traffic rect.failures").first.click(force=True)
            expect(page.locator("#facets .pill")).to_have_text([re.compile("since"), re.compile("until")])
            expect(page.locator("#calls")).to_contain_text("tools/call mute")


def test_the_lists_are_a_few_keys_away_and_pause_stays_in_view(visit, proxy):
    with proxy.running(), visit(proxy.page, viewport={"width": 1280, "height": 500}) as page:
        proxy.call("reader", "mute")
        expect(page.locator(".entry")).to_have_count(1)
        for key in "Tab", "Tab", "Tab", "Enter":
            page.keyboard.press(key)
        expect(page.locator("#feed")).to_be_focused()
        expect(page.get_by_role("button", name="Pause")).to_be_in_viewport()
        assert "`" not in page.locator("main").inner_text()
