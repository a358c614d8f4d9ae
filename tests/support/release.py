"""The code of an earlier release, taken from this repository's history."""

import subprocess
from pathlib import Path

import pytest

FIRST_RELEASE = "d40640d"
"""It wrote version 1 of every stored format."""


def release_environment(folder, commit=FIRST_RELEASE):
    archive = subprocess.run(
        ["git", "archive", commit, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {commit}; run `git fetch --unshallow`")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": str(folder / "src")}
