"""A stream that was saved to a file, as by `curl` or `curl -i`."""

import re
from typing import Final

from thinwire.diagnosis.recording import Recording

_STREAM: Final = re.compile(r"\s*(HTTP/|event:|data:|:)")
_STATUS_LINE: Final = re.compile(r"HTTP/\S+ (\d{3})")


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
