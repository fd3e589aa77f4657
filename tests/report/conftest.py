"""Headless Chromium for the report's tests."""

import os
import shutil

import pytest

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def _unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"the browser tests must run in CI: {reason}")
    pytest.skip(f"the browser tests did not run: {reason}")


# Playwright keeps an event loop running in this thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if program is None:
        _unavailable("no chromium is on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _unavailable("playwright is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs anything or asks for anything else."""
    contexts, faults = [], []

    def open_page(path, width=1100, **settings):
        context = browser.new_context(
            viewport={"width": width, "height": 800}, offline=True, **settings
        )
        contexts.append(context)
        page, address = context.new_page(), path.as_uri()
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
