"""Real Chromium."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.support.programs import SERVICES

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextlib.contextmanager
def opened(path, width=1280, **options):
    """Gives the page, and a list that collects its console errors and its requests for anything but itself."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=SERVICES / "chromium", args=_OFFLINE)
        page, trouble = browser.new_page(viewport={"width": width, "height": 900}, **options), []
        page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
        page.goto(path.as_uri())
        try:
            yield page, trouble
        finally:
            browser.close()
