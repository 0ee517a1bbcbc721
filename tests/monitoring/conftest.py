import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS / 2)


@pytest.fixture(scope="module")
def visit():
    """Opens a page, and afterwards insists that its script never failed and never met the security policy."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        @contextmanager
        def opened(url, **options):
            with browser.new_context(**options) as context:
                page, complaints = context.new_page(), []
                page.set_default_timeout(PATIENCE_MS)
                page.on("pageerror", lambda error: complaints.append(str(error)))
                page.on("console", lambda message: complaints.append(message.text))
                page.goto(url)
                yield page
                assert [text for text in complaints if not text.startswith("Failed to load resource")] == []

        yield opened
        browser.close()
