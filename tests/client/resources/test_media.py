"""Content blocks from files."""

import pytest

import thinwire
from tests.support import wire
from thinwire import check


def test_media_blocks_go_by_the_bytes(tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\xff\xd8\xff" + bytes(60))
    blocks = [thinwire.image_block(tmp_path / "photo.png"), thinwire.pdf_block(b"%PDF-1.7")]
    assert [b["source"]["media_type"] for b in blocks] == ["image/jpeg", "application/pdf"]
    assert not check(wire.request(blocks))
    with pytest.raises(thinwire.AnthropicError, match="is not a PDF"):
        thinwire.pdf_block(tmp_path / "photo.png")
