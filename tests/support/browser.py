import shutil
from contextlib import contextmanager

import pytest

_QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars"""
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def _installed():
    return shutil.which("chromium") or pytest.skip("chromium is not installed")


@contextmanager
def driven_chromium():
    """A Playwright page."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options = {"executable_path": _installed(), "args": [*_QUIET.split(), _ONLY_LOOPBACK]}
        with playwright.chromium.launch(**options) as browser:
            yield browser.new_page()
