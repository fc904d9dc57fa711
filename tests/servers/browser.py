"""Real browsers. A page in Chromium fails its test if it logs an error or leaves its origin."""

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
def watched_page(browser, url, *, failed_requests=False, others=(), **options):
    """Chromium logs each refused request as an error; `failed_requests` expects some.

    `others` are further origins that the page may ask.
    """
    origins, faults = [urlsplit(each)[:2] for each in (url, *others)], []

    def on_console(message):
        expected = failed_requests and message.text.startswith("Failed to load resource")
        if message.type == "error" and not expected:
            faults.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if urlsplit(request.url)[:2] not in origins:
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


@contextmanager
def firefox():
    """Through Selenium, since Playwright sends commands that Firefox ESR does not have."""
    path = support.program("firefox-esr", "install the package firefox-esr")
    driver = support.TARGET / "geckodriver" / "bin" / "geckodriver"
    if not driver.exists():
        support.missing("geckodriver", "run make geckodriver")
    from selenium import webdriver

    options, nowhere = webdriver.FirefoxOptions(), support.free_port()
    options.binary_location = path
    options.add_argument("--headless")
    options.set_preference("network.proxy.type", 1)  # Only loopback bypasses this closed port.
    for scheme in ("http", "ssl"):
        options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
        options.set_preference(f"network.proxy.{scheme}_port", nowhere)
    with webdriver.Firefox(options, webdriver.FirefoxService(str(driver))) as session:
        session.implicitly_wait(PATIENCE / 1000)
        yield session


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
