import os
import stat

import pytest

from thinwire.common.files import write_atomically


def test_a_link_is_followed_and_the_mode_and_owner_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 1234, 5678)
    before = real.stat()
    link.symlink_to("real")
    write_atomically(link, b"new")
    after = real.stat()
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_a_new_file_gets_the_mode_asked_for(tmp_path):
    write_atomically(tmp_path / "keys", [b"a", b"b"], new_mode=0o600)
    assert (tmp_path / "keys").read_bytes() == b"ab"
    assert stat.S_IMODE((tmp_path / "keys").stat().st_mode) == 0o600


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def chunks():
        yield b"half"
        raise OSError("disk full")

    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="disk full"):
        write_atomically(path, chunks())
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"data")
        assert reader.read() == b"data"
    assert pipe.is_fifo()
