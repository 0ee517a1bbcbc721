"""Parts of the status page, for the tests that open it."""

from playwright.sync_api import Locator, Page


def card(page: Page, rule: str) -> Locator:
    return page.locator("#findings .card", has=page.get_by_role("heading", name=rule))


def fits_its_width(page: Page) -> bool:
    return page.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")
