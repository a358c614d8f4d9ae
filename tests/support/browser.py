import os
import shutil
import subprocess

import pytest

_QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars"""


def chromium(folder, *args):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *_QUIET.split(), *as_root, f"--user-data-dir={folder}/profile", *args]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=90)
