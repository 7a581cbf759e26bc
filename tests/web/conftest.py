"""Real Chromium on a real service. Whatever a test does, a script error or a request to elsewhere fails it."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "</script><img src=x onerror=alert(1)>"
PATIENCE_MS = 60_000  # for a busy machine: nothing waits this long unless it fails

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright holds its thread's event loop, which other tests need."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        absent = pytest.fail if os.environ.get("BERTH_REQUIRE_BROWSER") else pytest.skip
        absent("chromium is not on the path: install it, as with apt-get install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Gives a blank page whose relative addresses lead to the service at `url`."""
    contexts, faults = [], []

    def blank_page(url, width=1400, height=1000):
        def note_request(request):
            if not request.url.startswith((f"{url}/", f"blob:{url}/", "data:")):
                faults.append(f"a request for {request.url}")

        def note_message(message):
            # Chromium logs every refusal from the service, and tests ask for those.
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                faults.append(message.text)

        contexts.append(browser.new_context(base_url=url, viewport={"width": width, "height": height}))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", note_request)
        page.on("console", note_message)
        page.on("pageerror", lambda error: faults.append(error.stack or str(error)))
        page.on("dialog", lambda dialog: (faults.append(f"an alert: {dialog.message}"), dialog.dismiss()))
        return page

    yield blank_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(visit, service):
    return visit(service.url)
