import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

_QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars"""
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def _installed():
    return shutil.which("chromium") or pytest.skip("chromium is not installed")


def chromium(folder, *args):
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    command = [_installed(), *_QUIET.split(), *as_root, f"--user-data-dir={folder}/profile", *args]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=90)


@contextmanager
def driven_chromium():
    """A Playwright page."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options = {"executable_path": _installed(), "args": [*_QUIET.split(), _ONLY_LOOPBACK]}
        with playwright.chromium.launch(**options) as browser:
            yield browser.new_page()
