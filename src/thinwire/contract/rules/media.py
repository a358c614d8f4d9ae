"""Images and PDFs. Of base64 data, only the first few bytes are decoded."""

import base64
import struct
from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import Fix, Path, put, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import DOCUMENTED, PROBED, salvage
from thinwire.contract.view import View
from thinwire.protocol.api import JSONObject
from thinwire.protocol.media import media_type_of

_ON_MEDIA: Final = "block:image block:document"
_HEAD_CHARACTERS: Final = 64
MAX_IMAGE_CHARACTERS: Final = 10 * 1024 * 1024
_MAX_SIDE_PX: Final = 8000
_MAX_IMAGES: Final = 600


def _sources(view: View, kind: str) -> Iterator[tuple[Path, JSONObject, JSONObject]]:
    for path, block in (*view.blocks["image"], *view.blocks["document"]):
        if (source := block.get("source", {})).get("type") == kind:
            yield path, block, source


def _head(source: JSONObject) -> bytes | None:
    """The first bytes, or `None` if the data does not begin as base64."""
    try:
        return base64.b64decode(source["data"][:_HEAD_CHARACTERS], validate=True)
    except (KeyError, ValueError):
        return None


def _give_up(view: View, path: Path) -> Fix:
    return unsafe("leave a note in its place", *salvage(view, path))


@rule("error", on=_ON_MEDIA, fix="depends", evidence=PROBED)
def invalid_base64(view: View) -> Iterator[Fault]:
    """The data of an image or PDF is not base64.

    A `data:` prefix is the usual cause, and removing it is safe. Line breaks are a warning, since
    it is not known whether the API minds them.
    """
    for path, block, source in _sources(view, "base64"):
        data, place = source.get("data"), (*path, "source", "data")
        if data is None or (_head(source) and data.isascii()):
            continue
        api = f"{{path}}.{block['type']}.source.base64: invalid base64 data"
        start = "".join(data[: 4 * _HEAD_CHARACTERS].split())
        if start.startswith("data:") and "," in start:
            fix = safe("remove the prefix", put(place, data.partition(",")[2]))
            yield Fault(place, "the data has a `data:` prefix", "send the base64 alone", api, fix)
        elif data.isascii() and _head({"data": start}):
            fix = safe("remove the whitespace", put(place, "".join(data.split())))
            yield Fault(place, "the base64 has whitespace", "send one line", api, fix, sure=False)
        else:
            help = "encode the file's bytes as standard base64"
            yield Fault(place, "the data is not base64", help, api, _give_up(view, path))


@rule("error", on="block:image", fix="depends", evidence=PROBED)
def wrong_media_type(view: View) -> Iterator[Fault]:
    """An image's bytes are not of its `media_type`.

    The safe fix takes the type from the bytes. If they are no JPEG, PNG, GIF or WebP at all, the
    unsafe fix leaves a note in place of the image. The Claude 3 models let a wrong label pass.
    """
    for path, block, source in _sources(view, "base64"):
        label, head = source.get("media_type"), _head(source)
        if block["type"] != "image" or not label or not head:
            continue
        actual, place = media_type_of(head) or "", (*path, "source", "media_type")
        if not actual.startswith("image/"):
            message, help = (
                "the data is not an image of a known type",
                "send JPEG, PNG, GIF or WebP",
            )
            yield Fault(place, message, help, "Could not process image", _give_up(view, path))
        elif actual != label:
            yield Fault(
                place,
                f"the image is labelled {label}, but its bytes are {actual}",
                f"set `media_type` to {actual}",
                f"{{path}}: The image was specified using the {label} media type, but the image "
                f"appears to be a {actual} image",
                safe(f"set it to {actual}", put(place, actual)),
                sure=not view.model.id.startswith("claude-3-"),
            )


@rule("error", on=_ON_MEDIA, fix="unsafe", evidence=PROBED)
def insecure_url(view: View) -> Iterator[Fault]:
    """An image or document is given by a URL that is not HTTPS.

    The fix tries `https` in place of `http`, and otherwise leaves a note.
    """
    for path, _, source in _sources(view, "url"):
        scheme, _colon, rest = source.get("url", "https").partition(":")
        if scheme.strip().lower() != "https":
            place, fix = (*path, "source", "url"), _give_up(view, path)
            if scheme.lower() == "http":
                fix = unsafe("use https", put(place, f"https:{rest}"))
            help = "use an HTTPS URL, or send the file as base64"
            yield Fault(place, "the URL is not HTTPS", help, "Only HTTPS URLs are supported.", fix)


def _longest_side_px(head: bytes) -> int:
    """Zero for the formats whose size is not in their first bytes."""
    layout = {"image/png": ">16xII", "image/gif": "<6xHH"}.get(media_type_of(head) or "")
    return max(struct.unpack_from(layout, head)) if layout and len(head) >= 24 else 0


@rule("error", on="block:image", fix="unsafe", evidence=DOCUMENTED)
def image_too_large(view: View) -> Iterator[Fault]:
    """An image is over 10 MB of base64 or 8000 pixels a side, or there are over 600 images.

    Pixels are read for PNG and GIF only. An image with `transformations` may be scaled by the
    API, so its size is a warning.
    """
    for path, block, source in _sources(view, "base64"):
        if block["type"] != "image":
            continue
        if len(source.get("data", "")) > MAX_IMAGE_CHARACTERS:
            message = "image exceeds 10 MB maximum"
        elif _longest_side_px(_head(source) or b"") > _MAX_SIDE_PX:
            message = f"image dimensions exceed max allowed size: {_MAX_SIDE_PX} pixels"
        else:
            continue
        sure = not block.get("transformations")
        yield Fault(path, message, "scale the image down", fix=_give_up(view, path), sure=sure)
    for path, _ in view.blocks["image"][_MAX_IMAGES:]:
        message = f"the request has more than {_MAX_IMAGES} images"
        yield Fault(path, message, "drop the oldest images", fix=_give_up(view, path))
