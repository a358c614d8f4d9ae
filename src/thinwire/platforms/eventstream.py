"""AWS's binary event stream, turned into server-sent events. It does no I/O.

A frame, big-endian: its length (4 bytes), its headers' length (4), the CRC-32 of those 8, the
headers, the payload, and the CRC-32 of all before. The payload of a chunk holds one Messages event
in base64, whose JSON is passed on byte for byte.
"""

import re
import struct
from base64 import b64encode
from collections.abc import Mapping
from functools import lru_cache
from typing import Final
from zlib import crc32

import msgspec

from thinwire.platforms.replies import cloud_error, message_in
from thinwire.protocol.sse import encode_event

CONTENT_TYPE: Final = "application/vnd.amazon.eventstream"
MAX_FRAME_BYTES: Final = 32 * 1024 * 1024
"""AWS allows a payload of 24 MiB."""
_CHECKSUM: Final = struct.Struct(">I")
_read_prelude, _read_checksum = struct.Struct(">III").unpack_from, _CHECKSUM.unpack_from
_PRELUDE_BYTES, _CHECKSUM_BYTES = 12, 4
_FRAMING_BYTES: Final = _PRELUDE_BYTES + _CHECKSUM_BYTES
_LF, _CR = b"\n\r"
"""As numbers, which are quicker to look for."""
_STRING: Final = 7
_BYTES_OF_TYPE: Final = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
"""The other two types, bytes and strings, begin with their length."""
_MOST_HEADER_BYTES: Final = 128 * 1024
_TYPE: Final = re.compile(rb'\{"type": ?"(\w+)"')
STATUS_OF_EXCEPTION: Final = {
    "validationException": 400,
    "throttlingException": 429,
    "internalServerException": 500,
    "serviceUnavailableException": 529,
    "modelTimeoutException": 504,
}
"""Any other is the server's fault."""


class _Chunk(msgspec.Struct):
    content: bytes = msgspec.field(name="bytes", default=b"")


class _Named(msgspec.Struct):
    type: str = ""


_decode_chunk: Final = msgspec.json.Decoder(_Chunk).decode
_decode_name: Final = msgspec.json.Decoder(_Named).decode


class EventStreamDecoder:
    """Takes chunks of any size. What came before a fault is given out, and nothing after it."""

    __slots__ = ("_headers_of_a_chunk", "_pending", "fault")

    def __init__(self) -> None:
        self._pending = bytearray()
        self._headers_of_a_chunk: bytes | None = None
        self.fault: str | None = None

    def feed(self, chunk: bytes) -> bytes:
        """Whole events. An empty chunk is the end of the body."""
        if self.fault:
            return b""
        pending, events, at = self._pending, [], 0
        data: bytes | bytearray = chunk  # which is most often one whole frame, and is not copied
        if pending:
            pending += chunk
            data = pending
        try:
            while (left := len(data) - at) >= _PRELUDE_BYTES:
                size, header_bytes, checksum = _read_prelude(data, at)
                if checksum != crc32(data[at : at + 8]):
                    raise ValueError("has a bad checksum")
                if not header_bytes + _FRAMING_BYTES <= size <= MAX_FRAME_BYTES:
                    raise ValueError("has an impossible length")
                if left < size:
                    break
                headers_at, end = at + _PRELUDE_BYTES, at + size - _CHECKSUM_BYTES
                if _read_checksum(data, end)[0] != crc32(data[at:end]):
                    raise ValueError("has a bad checksum")
                payload_at, at = headers_at + header_bytes, at + size
                headers, payload = data[headers_at:payload_at], data[payload_at:end]
                if headers == self._headers_of_a_chunk:
                    events.append(_event_in(payload))
                else:
                    events.append(self._event(bytes(headers), bytes(payload)))
            if left and not chunk:
                raise ValueError("was cut")
        except ValueError as error:
            self.fault, at = f"a frame of its event stream {error}", len(data)
        if pending:
            del pending[:at]
        elif at < len(chunk):
            pending += chunk[at:]
        return b"".join(events)

    def _event(self, header_bytes: bytes, payload: bytes) -> bytes:
        if len(header_bytes) > _MOST_HEADER_BYTES:
            raise ValueError("has an impossible length")
        headers = _string_headers(header_bytes)
        if headers.get(":message-type", "event") != "event":
            kind = headers.get(":exception-type") or headers.get(":error-code") or "error"
            status = STATUS_OF_EXCEPTION.get(kind[0].lower() + kind[1:], 500)
            message = headers.get(":error-message") or message_in(payload) or kind
            return encode_event(cloud_error(status, message))
        if headers.get(":event-type") != "chunk":
            return b""
        self._headers_of_a_chunk = header_bytes
        return _event_in(payload)


def _event_in(payload: bytes | bytearray) -> bytes:
    try:
        data = _decode_chunk(payload).content
        found = _TYPE.match(data)
        name = found[1] if found else _decode_name(data or b"{}").type.encode()
    except (ValueError, RecursionError):
        raise ValueError("holds no event") from None
    if not name:
        return b""  # such as a guardrail's trace
    if _LF in data or _CR in data or not found:
        name, data = b"".join(name.splitlines()), b"\ndata: ".join(data.splitlines())
    return b"event: %b\ndata: %b\n\n" % (name, data)


@lru_cache(maxsize=16)
def _string_headers(data: bytes) -> Mapping[str, str]:
    """A header is its name's length (1 byte), its name, its type (1), and its value."""
    headers, at = {}, 0
    while at < len(data):
        type_at = at + 1 + data[at]
        if type_at >= len(data) or (kind := data[type_at]) > max(_BYTES_OF_TYPE):
            raise ValueError("has a malformed header")
        name, value_at = data[at + 1 : type_at], type_at + 1
        if (size := _BYTES_OF_TYPE.get(kind)) is None:
            size, value_at = int.from_bytes(data[value_at : value_at + 2]), value_at + 2
        if (at := value_at + size) > len(data):
            raise ValueError("has a malformed header")
        if kind == _STRING:
            headers[name.decode(errors="replace")] = data[value_at:at].decode(errors="replace")
    return headers


def encode_frame(headers: Mapping[str, str], payload: bytes) -> bytes:
    pairs = ((name.encode(), value.encode()) for name, value in headers.items())
    head = b"".join(b"%c%b%c%b%b" % (len(n), n, _STRING, len(v).to_bytes(2), v) for n, v in pairs)
    lengths = struct.pack(">II", len(head) + len(payload) + _FRAMING_BYTES, len(head))
    frame = lengths + _CHECKSUM.pack(crc32(lengths)) + head + payload
    return frame + _CHECKSUM.pack(crc32(frame))


def encode_chunk(event: bytes) -> bytes:
    headers = {
        ":event-type": "chunk",
        ":content-type": "application/json",
        ":message-type": "event",
    }
    return encode_frame(headers, b'{"bytes":"%b","p":"abcd"}' % b64encode(event))
