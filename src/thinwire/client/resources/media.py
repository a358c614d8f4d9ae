"""Content blocks from files. The media type comes from the bytes, never from the name."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any

from thinwire.client.resources.files import FileContent, name_of, read_file
from thinwire.common.errors import AnthropicError
from thinwire.contract.rules.media_limits import MAX_IMAGE_CHARACTERS
from thinwire.protocol.api import MAX_MESSAGES_BODY_BYTES
from thinwire.protocol.media import media_type_of

if TYPE_CHECKING:
    from thinwire.protocol.params.content import DocumentBlockParam, ImageBlockParam


def _source(file: FileContent, family: str, wanted: str, limit_characters: int) -> Any:
    content = read_file(file, limit_characters * 3 // 4)
    if not (media_type := media_type_of(content) or "").startswith(family):
        raise AnthropicError(f"{name_of(file)} is not {wanted}. Convert it first.")
    return {"type": "base64", "media_type": media_type, "data": b64encode(content).decode()}


def image_block(file: FileContent) -> "ImageBlockParam":
    """From a path, an open file or bytes."""
    source = _source(file, "image/", "a JPEG, PNG, GIF or WebP image", MAX_IMAGE_CHARACTERS)
    return {"type": "image", "source": source}


def pdf_block(file: FileContent) -> "DocumentBlockParam":
    """From a path, an open file or bytes."""
    source = _source(file, "application/pdf", "a PDF", MAX_MESSAGES_BODY_BYTES)
    return {"type": "document", "source": source}
