"""A real Chromium, whose pages fail their test if they log an error or leave their origin."""

from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from tests.servers import support

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PATIENCE = 60_000  # ms


@contextmanager
def launch():
    from playwright.sync_api import expect, sync_playwright

    path = support.program("chromium", "install the package chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def watched_page(browser, url, *, failed_requests=False, **options):
    """Chromium logs each refused request as an error; `failed_requests` expects some."""
    origin, faults = urlsplit(url)[:2], []

    def on_console(message):
        expected = failed_requests and message.text.startswith("Failed to load resource")
        if message.type == "error" and not expected:
            faults.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if urlsplit(request.url)[:2] != origin:
            faults.append(f"a request to {request.url}")

    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE)
        context.on("console", on_console)
        context.on("request", on_request)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        page = context.new_page()
        page.goto(url)
        yield page
        assert faults == []


# Not for the session: Playwright keeps an event loop running, which breaks `asyncio.run`.
@pytest.fixture(scope="module")
def browser():
    with launch() as chromium:
        yield chromium


@pytest.fixture
def visit(browser):
    """`visit(url, **options)` opens a page in a profile of its own."""
    with ExitStack() as pages:
        yield lambda url, **options: pages.enter_context(watched_page(browser, url, **options))
