"""A stream that was saved to a file, as by `curl` or `curl -i`."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Final

from thinwire.diagnosis.recording import Recording
from thinwire.protocol.sse import MAX_EVENT_BYTES

_STREAM: Final = re.compile(r"\s*(HTTP/|event:|data:|:)")
_STATUS_LINE: Final = re.compile(r"HTTP/\S+ (\d{3})")


def read_gzipped(path: str) -> Recording | None:
    """`None` unless the file is a gzip stream. It may have been cut, so its end is not needed."""
    with suppress(OSError, zlib.error):
        if Path(path).is_file():
            with open(path, "rb") as file:
                inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
                content = inflater.decompress(file.read(MAX_EVENT_BYTES), MAX_EVENT_BYTES)
            if recording := read_saved(content.decode(errors="replace")):
                recording.headers = {"content-encoding": "gzip"}
            return recording
    return None


def read_saved(text: str) -> Recording | None:
    """`None` if `text` is not a stream."""
    if not _STREAM.match(text):
        return None
    recording, text = Recording(), "\n".join(line.rstrip() for line in text.lstrip().split("\n"))
    while status := _STATUS_LINE.match(text):  # a proxy's or a 100's head may come first
        head, _, text = text.partition("\n\n")
        pairs = (line.partition(":") for line in head.split("\n")[1:])
        recording.status = int(status[1])
        recording.headers = {name.lower(): value.strip() for name, _, value in pairs}
    for chunk in (text.encode(errors="replace"), b""):
        recording.add(None, chunk)
    return recording
