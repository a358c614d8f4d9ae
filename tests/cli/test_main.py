"""How commands are found and imported."""

import subprocess
import sys

import pytest

EXTRAS = "httptools jinja2 libcst prometheus_client redis starlette tomlkit uvicorn"
ON_THE_BASE_INSTALL = f"""
import sys
sys.modules.update(dict.fromkeys("{EXTRAS}".split()))  # importing one of them now fails
from thinwire.cli import main
main()
"""


def python(code, *args, cwd=None):
    command = [sys.executable, "-c", code, *args]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, timeout=60)


def test_only_the_command_asked_for_is_imported():
    code = "import sys, thinwire.cli; thinwire.cli.build_app('explain'); print(*sys.modules)"
    commands = [name for name in python(code).stdout.split() if ".cli.commands." in name]
    assert commands == ["thinwire.cli.commands.explain"]


@pytest.mark.parametrize("line", ["--help", "models list"])
def test_the_base_install_is_enough(line, tmp_path):
    assert python(ON_THE_BASE_INSTALL, *line.split(), cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("line", "extra"), [("keys audit", "gateway"), ("migrate code .", "migrate")]
)
def test_a_missing_extra_is_named(line, extra, tmp_path):
    done = python(ON_THE_BASE_INSTALL, *line.split(), cwd=tmp_path)
    assert (done.returncode, f"install thinwire[{extra}]" in done.stderr) == (2, True)
