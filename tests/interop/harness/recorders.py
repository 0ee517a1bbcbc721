"""Real programs that save HAR files: mitmproxy, and Chromium with its DevTools and with Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright

from common.processes import DEADLINE_SECONDS, Processes, free_port, wait_until
from harness.paths import INSTALLED


class Mitmproxy:
    """A reverse proxy that records. `url` is the upstream's endpoint as reached through it."""

    def __init__(self, processes: Processes, upstream: str, *options: str) -> None:
        port, target = free_port(), urlsplit(upstream)
        self.url = f"http://127.0.0.1:{port}{target.path}"
        self._file = processes.path("mitmproxy.har")
        settings = [f"hardump={self._file}", f"confdir={processes.path('mitmproxy')}", *options]
        command = [str(INSTALLED / "mitmproxy" / "bin" / "mitmdump"), *(f"--set={setting}" for setting in settings)]
        command.append(f"--mode=reverse:http://{target.netloc}@127.0.0.1:{port}")
        self._process = processes.start("mitmproxy", command)
        self._process.wait_for_port(port)

    def save(self) -> Path:
        self._process.stop()
        return self._file


# What the Network panel's "Export HAR" runs. It waits for every request to end.
_EXPORT = """async (sanitize) => {
    const [har, logs, common] = await Promise.all(
        ['models/har/har', 'models/logs/logs', 'core/common/common'].map((name) => import(`./${name}.js`)));
    let text = '';
    const file = { write: async (part) => { text += part; }, close: async () => {} };
    const requests = logs.NetworkLog.NetworkLog.instance().requests();
    await har.Writer.Writer.write(file, requests, { sanitize }, new common.Progress.Progress());
    return text;
}"""
_HAS_LOADED = """async (url) => {
    const logs = await import('./models/logs/logs.js');
    const requests = logs.NetworkLog.NetworkLog.instance().requests();
    return requests.some((request) => request.url() === url && request.finished);
}"""


@dataclass
class Browser:
    page: Page
    files: dict[str, Path]


def _catch_up(page: Page, devtools: Page, url: str) -> None:
    """Returns once DevTools has seen a request that is made now."""

    def has_seen() -> bool:
        page.evaluate("async (url) => { await (await fetch(url)).text(); }", url)
        return bool(devtools.evaluate(_HAS_LOADED, url))

    wait_until(has_seen, "DevTools records")


@contextmanager
def chromium(processes: Processes, origin: str) -> Iterator[Browser]:
    """Gives a page of this origin. After the block, `files` has its traffic as each exporter saves it."""
    port = free_port()
    files = {name: processes.path(f"{name}.har") for name in ("devtools", "devtools-sanitized", "playwright")}
    flags = [
        f"--remote-debugging-port={port}",
        f"--remote-allow-origins=http://127.0.0.1:{port}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        context = browser.new_context(record_har_path=files["playwright"], ignore_https_errors=True)
        page, devtools = context.new_page(), browser.new_page()
        page.goto(f"{origin}/", timeout=DEADLINE_SECONDS * 1000)
        target = context.new_cdp_session(page).send("Target.getTargetInfo")["targetInfo"]["targetId"]
        inspector = f"http://127.0.0.1:{port}/devtools/devtools_app.html?ws=127.0.0.1:{port}/devtools/page/{target}"
        devtools.goto(f"{inspector}&panel=network", timeout=DEADLINE_SECONDS * 1000)
        _catch_up(page, devtools, f"{origin}/before")
        yield Browser(page, files)
        _catch_up(page, devtools, f"{origin}/after")
        files["devtools"].write_text(devtools.evaluate(_EXPORT, False))
        files["devtools-sanitized"].write_text(devtools.evaluate(_EXPORT, True))
        context.close()
        browser.close()
