import os
import shutil
from pathlib import Path

import pytest

from tests.pages.browsing import chromium


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, no other test could start an event loop."""
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens a file or an address. Any console message, dialog or request elsewhere fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    problems = []

    def open_page(where, fragment="", *, expected=None):
        home = where.as_uri() if isinstance(where, Path) else where
        page = context.new_page()
        page.on("console", lambda said: (expected and expected in said.text) or problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
        page.goto(home + fragment)
        page.wait_for_selector("h1")
        return page

    yield open_page
    context.close()
    assert problems == []
