"""Replacing a user's file so that a crash leaves the old one or the new one, never a part."""

import errno
import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def write_atomically(
    path: str | os.PathLike[str], data: bytes | Iterable[bytes], *, new_mode: int = 0o666
) -> None:
    """Write `data` to `path`, following symbolic links. Raises `OSError`.

    An existing file keeps its mode and, where we may set it, its owner. A new file gets
    `new_mode`, less the umask.
    """
    chunks = [data] if isinstance(data, bytes) else data
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        # A rename would put a plain file in the place of a pipe or a device.
        with open(path, "wb") as stream:
            stream.writelines(chunks)
        return
    if old and not os.access(path, os.W_OK):
        # A rename asks only for the folder's permission, so it would override the file's.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))

    target = Path(os.path.realpath(path))
    draft = target.with_name(f".thinwire-{secrets.token_hex(8)}.tmp")
    mode = 0o600 if old else new_mode
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if old:
            _copy_access(old, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # Apart, since only root may give a file away but any member may keep its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    os.chmod(draft, stat.S_IMODE(old.st_mode))
