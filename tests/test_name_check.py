"""`scripts/check_names.py`, which `make lint` runs, really fails on what it forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts/check_names.py"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("b.py", "class _Call: ...\nT = 1\nfrom thinwire import __version__", ""),
        ("_b.py", "", "no leading underscore"),
        ("b.py", "def f():\n    from thinwire.a import _x", "b.py:2: `_x` is private"),
        ("b.py", "from .a import _x", "`_x` is private"),
        ("b.py", "Call = int", "`Call` already means something else"),
    ],
)
def test_each_fault_is_named(tmp_path, name, text, words):
    (tmp_path / "a.py").write_text("class Call: ...\nT = 1\n_x = 1")
    (tmp_path / name).write_text(text)
    done = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert (done.returncode, words in done.stderr) == (1 if words else 0, True)
