"""Headless Chromium, for the tests, the benchmark and the manual's picture."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        raise SystemExit("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[f"--disable-{name}" for name in QUIET])
