"""Finds the Python files under some folders, and takes each through code.py."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from thinwire.migrate.code import Note, Target, migrate_source
from thinwire.migrate.draft import MigrationError
from thinwire.migrate.unsupported import MAY_USE_THE_SDK

_SKIPPED_FOLDERS: Final = ("node_modules", "site-packages", "__pycache__")


class MigratedFile(NamedTuple):
    old: bytes
    new: bytes
    notes: list[Note]


def python_files(paths: Sequence[Path]) -> Iterator[Path]:
    """Each file in `paths`, and the `.py` files in each folder, less installed and hidden ones."""
    if missing := [path for path in paths if not path.exists()]:
        raise MigrationError(f"{missing[0]}: there is no such file or folder")
    for path in paths:
        if not path.is_dir():
            yield path
        for folder, inner, names in os.walk(path):
            inner[:] = sorted(n for n in inner if n[0] != "." and n not in _SKIPPED_FOLDERS)
            if "pyvenv.cfg" in names:
                inner.clear()
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))


def migrate_file(path: Path, target: Target, *, was_named: bool) -> MigratedFile:
    """It writes nothing. Raises `OSError` or `MigrationError`.

    Parsing is slow, so a file that has none of the API's words is passed over, unless the user
    named that very file.
    """
    old = path.read_bytes()
    if was_named or b"messages" in old or b"completion" in old or MAY_USE_THE_SDK.search(old):
        return MigratedFile(old, *migrate_source(old, target))
    return MigratedFile(old, old, [])
