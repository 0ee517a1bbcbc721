"""The status page in headless Chromium. Screenshots are left in target/monitoring/screenshots."""

import json
import re
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.request import Request

import pytest
from playwright.sync_api import Locator, Page, expect

from browser import card, fits_its_width
from common import web
from common.processes import Processes, free_port
from project import ROOT
from shop import HOSTILE, Proxy, ShopServer, serving
from stack import lookout

TOKEN = "0123456789abcdef"


class HostileServer(BaseHTTPRequestHandler):
    """Lists one tool, and refuses everything else with an error that is not JSON-RPC."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tool = {"name": HOSTILE, "description": HOSTILE + "x" * 300, "inputSchema": {"type": "object"}}
        listed = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}})
        status, body = (200, listed) if request["method"] == "tools/list" else (400, HOSTILE)
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if status == 200 else "text/html")
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def proxy(tmp_path):
    with serving(HostileServer) as upstream:
        yield Proxy(upstream, tmp_path)


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Proxy]:
    """A proxy that has seen a release, a locked-out client and a broken tool."""
    with serving(ShopServer) as upstream, (proxy := Proxy(upstream, tmp_path_factory.mktemp("shop"))).running():
        ShopServer.version = "1.9"
        proxy.greet("reader")
        ShopServer.version = "2.0"
        proxy.greet("reader")
        for number in range(10):
            proxy.call("reader", "search", "unicorn" if number == 5 else "rust")
            proxy.call("reader", "stock", f"item {number}")
        for _ in range(4):
            proxy.greet("locked-out")
        yield proxy


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("demo")) as processes:
        lookout(processes, admin_port := free_port(), "demo", "--listen=127.0.0.1:0")
        yield f"http://127.0.0.1:{admin_port}/"


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1280, 360])
def test_shows_the_demos_checklist_findings_and_tools(visit, demo, scheme, width):
    with visit(demo, color_scheme=scheme, viewport={"width": width, "height": 900}) as page:
        expect(card(page, "sse-buffered")).to_contain_text(re.compile(r"sales-analyst.*last .* ago, first .* ago"))
        expect(page.locator(".tile.failed", has_text="secrets")).to_be_visible()
        expect(page.locator(".tile.passed", has_text="origin")).to_be_visible()
        expect(page.locator("#findings .card h3").first).to_have_text(re.compile("token-echoed|secret-in-response"))
        expect(page.locator("#toolsets")).to_contain_text(re.compile(r"breaking change.*[0-9a-f]{64}.*search_products"))
        expect(page).to_have_title(re.compile(r"^1 client stuck, .*1 tool failing · demo"))
        assert fits_its_width(page)
        red = page.locator("body").evaluate("body => parseInt(getComputedStyle(body).backgroundColor.slice(4))")
        assert (red < 128) == (scheme == "dark")
        screenshot = ROOT / f"target/monitoring/screenshots/{scheme}-{width}.png"
        page.screenshot(path=screenshot, full_page=True, animations="disabled")


def test_filters_narrow_both_columns_and_survive_a_reload(visit, demo):
    with visit(demo) as page:
        page.locator(".tile", has_text="streams").click()
        expect(page.locator(".quiet", has_text="sse-malformed")).to_contain_text("passed")
        page.get_by_role("searchbox").fill("EXPORT_sales")
        page.reload()
        expect(page.locator("#findings .card h3")).to_have_text(["sse-buffered"])
        assert set(page.locator(".entry strong").all_inner_texts()) <= {"sse-buffered"}
        page.get_by_role("link", name="Clear").click()
        expect(page.get_by_role("link", name="Clear")).to_have_count(0)
        page.get_by_role("link", name="client", exact=True).click()
        expect(page.locator("#findings .card h3")).to_have_text(["session-id-missing"])
        expect(page.locator(".entry strong").first).to_have_text("session-id-missing")


def test_violations_arrive_live_and_leave_the_reader_undisturbed(visit, proxy):
    with proxy.running(), visit(proxy.page) as page:
        expect(page.get_by_role("status")).to_have_text("Live")
        expect(page.locator("h1")).to_have_text("Nothing checked")
        proxy.send("ping")
        entry = page.locator(".entry", has_text="empty-error-body")
        entry.locator("summary").click()
        page.get_by_role("button", name="Pause").click()
        proxy.send("ping", accept="application/json")
        resume = page.get_by_role("button", name="Resume (1 new)")
        expect(resume).to_be_visible()
        expect(page.locator(".entry")).to_have_count(1)

        resume.press("Enter")
        entry.locator("summary").focus()
        expect(page.locator(".entry strong")).to_have_text(["accept-incomplete", "empty-error-body"])
        expect(card(page, "empty-error-body")).to_contain_text("2 times")
        expect(entry.get_by_text("Fix", exact=True)).to_be_visible()
        expect(entry.locator("summary")).to_be_focused()


def test_says_when_the_proxy_is_gone_and_reconnects_without_repeats(visit, proxy):
    with visit("about:blank") as page:
        with proxy.running():
            proxy.send("ping")
            page.goto(proxy.page)
            expect(page.locator(".entry")).to_have_count(1)
            page.route("**/api/report", lambda route: route.fulfill(status=502))
            expect(page.get_by_role("alert")).to_contain_text("answers 502")
            proxy.send("ping", accept="application/json")
            page.unroute("**/api/report")
            expect(page.locator(".entry strong")).to_have_text(["accept-incomplete", "empty-error-body"])
        expect(page.get_by_role("alert")).to_contain_text("The proxy does not answer. What you see is from")
        with proxy.running():
            expect(page.get_by_role("status")).to_have_text("Live")
            expect(page.get_by_role("alert")).to_be_hidden()
            proxy.send("ping")
            expect(page.locator(".entry")).to_have_count(3)


def test_text_from_the_wire_stays_text(visit, proxy):
    with proxy.running(), visit(proxy.page, viewport={"width": 360, "height": 700}) as page:
        proxy.send("tools/list")
        proxy.send("tools/call", {"name": HOSTILE})
        for part in "#findings", "#feed", "#calls", "#toolsets":
            expect(page.locator(part)).to_contain_text(HOSTILE)
        card(page, "empty-error-body").get_by_role("link", name="onerror").first.click()
        expect(page.locator("#facets .pill")).to_contain_text(HOSTILE)
        page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
        assert page.locator("img, #injected, body script").count() == 0
        assert fits_its_width(page)


def test_compatibility_shows_the_clients_in_use_and_folds_the_rest(visit, proxy):
    with proxy.running("--clients=openai-api"), visit(proxy.page) as page:
        proxy.send("tools/list")
        table = page.locator("#compatibility")
        named = table.locator("tbody", has_text="openai-api")
        expect(named).to_contain_text("breaks")
        expect(named).to_contain_text(HOSTILE)
        other = table.locator("tbody", has_text="bedrock")
        expect(other).to_be_hidden()
        table.get_by_text("neither seen nor named").click()
        expect(other).to_be_visible()


def test_the_admin_token_works_as_a_password(visit, proxy):
    with proxy.running(f"--admin-token={TOKEN}"):
        proxy.send("ping")
        assert web.send(Request(proxy.page)).status == 401
        with visit(proxy.page, http_credentials={"username": "anyone", "password": TOKEN}) as page:
            expect(page.locator(".entry")).to_have_count(1)
        with visit(proxy.page.replace("//", f"//anyone:{TOKEN}@")) as page:
            expect(page.locator(".entry")).to_have_count(1)


def test_each_upstream_has_a_tab_that_shows_its_state(visit, proxy, tmp_path):
    (tmp_path / "two.toml").write_text(f'[upstreams.wiki]\nurl = "{proxy.upstream}"\nhosts = ["wiki.example"]')
    with proxy.running("--name=shop", f"--config={tmp_path / 'two.toml'}"), visit(proxy.page) as page:
        proxy.send("ping")
        expect(page.locator(".entry")).to_have_count(1)
        page.locator("#upstreams .not_checked", has_text="wiki").click()
        expect(page.locator("#upstream")).to_contain_text("wiki")
        expect(page.locator("h1")).to_contain_text("1 check at risk")
        expect(page.locator("#verdict")).to_contain_text("on 2 upstreams")
        expect(page.locator(".entry")).to_have_count(0)
        expect(page.locator("#upstreams .risk")).to_have_text("shop")


def row(page: Page, table: str, name: str) -> Locator:
    return page.locator(f"#{table} tbody", has=page.get_by_role("rowheader", name=name))


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1280, 360])
def test_an_incident_is_readable_without_a_click(visit, shop: Proxy, scheme: str, width: int) -> None:
    with visit(shop.page, color_scheme=scheme, viewport={"width": width, "height": 900}) as page:
        expect(page.locator("h1")).to_contain_text("1 client stuck, 1 tool failing")
        expect(page.locator("#verdict")).to_contain_text("2 seen, 1 stuck")
        expect(page.locator("#server")).to_contain_text(re.compile(r"store 2\.0 changed from store 1\.9"))
        locked_out = row(page, "clients", "locked-out")
        expect(locked_out.locator(".step.failed")).to_have_text("stuck 4 stopped")
        expect(locked_out.get_by_text(HOSTILE[:18])).to_be_visible()
        expect(row(page, "clients", "reader").locator(".step").last).to_contain_text("passed")
        expect(row(page, "tools", "stock")).to_contain_text(re.compile(r"tool-never-works.*100%.*KeyError"))
        # No rule fires for this tool.
        expect(row(page, "tools", "search")).to_contain_text(re.compile(r"10%.*No match"))
        expect(row(page, "tools", "search").locator(".badge")).to_have_count(0)
        expect(page.locator("#findings .card h3").first).to_have_text("client-stuck")
        assert page.locator("img, #injected, body script").count() == 0
        assert fits_its_width(page)
        assert page.locator("table").evaluate_all(
            "all => all.every(one => one.offsetWidth <= one.parentNode.clientWidth)"
        )
        page.screenshot(path=ROOT / f"target/monitoring/screenshots/incident-{scheme}-{width}.png", full_page=True)

        locked_out.get_by_role("link", name="client-stuck").click()
        expect(page.locator("#findings .card h3")).to_have_text(["client-stuck"])
        expect(card(page, "client-stuck")).to_be_in_viewport()


def test_a_long_table_is_cut_until_the_reader_asks(visit, tmp_path: Path) -> None:
    with serving(ShopServer) as upstream, (proxy := Proxy(upstream, tmp_path)).running(), visit(proxy.page) as page:
        proxy.greet("reader")
        for number in range(30):
            proxy.call("reader", f"tool{number}")
        button = page.locator("#tools button")
        expect(button).to_have_text("Show all 30 tools")
        expect(page.locator("#tools tbody")).to_have_count(6)
        button.press("Enter")
        proxy.call("reader", "late")
        expect(page.locator("#tools tbody")).to_have_count(31)
        expect(button).to_be_focused()
        button.press("Enter")
        expect(page.locator("#tools tbody")).to_have_count(6)
