"""The upstream that `doctor` gives a proxy. It is on `http.server`, to control every byte."""

import re
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Final, Literal

import msgspec

from thinwire.protocol.errors import error_body
from thinwire.protocol.sse import PING, encode_event

_MAX_REQUEST_BYTES: Final = 1024 * 1024
BUFFER_PATIENCE_S: Final = 2.0
ProbeKind = Literal["reply", "error", "stream", "cut", "error-event"]
"""How the probe answers: whole, with a 429, or with a stream that is whole, cut or fails."""


def _message(**fields: Any) -> dict[str, Any]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "msg_probe", "type": "message", "role": "assistant", "model": "probe"}
    return {**head, "content": [], "stop_reason": None, "usage": usage, **fields}


def _delta(text: str) -> bytes:
    delta = {"type": "text_delta", "text": text}
    return encode_event({"type": "content_block_delta", "index": 0, "delta": delta}, padding=5)


_BLOCK: Final = {"type": "text", "text": ""}
OPENING: Final = (
    encode_event({"type": "message_start", "message": _message()}, padding=3)
    + encode_event({"type": "content_block_start", "index": 0, "content_block": _BLOCK})
    + _delta("probe")
)
REST: Final = (
    PING
    + _delta(" caf\xe9")
    + encode_event({"type": "content_block_stop", "index": 0})
    + encode_event(
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 2},
        }
    )
    + encode_event({"type": "message_stop"}, padding=7)
)
ERROR_EVENT: Final = encode_event(error_body(529, "Overloaded"))
REPLY: Final = msgspec.json.format(
    msgspec.json.encode(_message(stop_reason="end_turn", probe_field=1.0)), indent=0
)
REPLY_HEADERS: Final = {"request-id": "req_probe", "anthropic-ratelimit-requests-remaining": "41"}
ERROR: Final = msgspec.json.encode(error_body(429, "A probe's rate limit.", request_id="req_probe"))
ERROR_HEADERS: Final = {"retry-after": "1", "x-should-retry": "false"}


@dataclass
class Visit:
    headers: Message
    body: bytes


@dataclass
class ProbeCase:
    """One request through the proxy, which the probe recognises by the `mark` in its prompt."""

    kind: ProbeKind
    mark: str = field(default_factory=lambda: f"thinwire-doctor-{secrets.token_hex(8)}")
    visits: list[Visit] = field(default_factory=list)
    opening_seen: threading.Event = field(default_factory=threading.Event)
    was_buffered: bool = False


class Probe(ThreadingHTTPServer):
    def __init__(self, host: str, port: int) -> None:
        super().__init__((host, port), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.cases: dict[bytes, ProbeCase] = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def expect(self, kind: ProbeKind) -> ProbeCase:
        case = ProbeCase(kind)
        self.cases[case.mark.encode()] = case
        return case


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 30
    server: Probe

    def do_POST(self) -> None:
        with suppress(OSError, ValueError):
            body = self._read_body()
            mark = re.search(rb"thinwire-doctor-\w{16}", body)
            if (case := self.server.cases.get(mark[0] if mark else b"")) is None:
                self._whole(404, msgspec.json.encode(error_body(404, "This is only a probe.")), {})
                return
            case.visits.append(Visit(self.headers, body))
            if case.kind == "reply":
                self._whole(200, REPLY, REPLY_HEADERS)
            elif case.kind == "error":
                self._whole(429, ERROR, ERROR_HEADERS)
            else:
                self._stream(case)

    def _read_body(self) -> bytes:
        if "content-length" in self.headers:
            return self.rfile.read(min(int(self.headers["content-length"]), _MAX_REQUEST_BYTES))
        body = b""
        while size := min(int(self.rfile.readline(64), 16), _MAX_REQUEST_BYTES - len(body)):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline(64)
        return body

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in {**headers, "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _whole(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        framing = {"content-type": "application/json", "content-length": str(len(body))}
        self._begin(status, framing | headers)
        self.wfile.write(body)

    def _stream(self, case: ProbeCase) -> None:
        framing = {"transfer-encoding": "chunked"} if self.request_version == "HTTP/1.1" else {}
        self._begin(200, {"content-type": "text/event-stream", **framing})
        self._chunk(OPENING)
        case.was_buffered = not case.opening_seen.wait(BUFFER_PATIENCE_S)
        if case.kind != "cut":
            self._chunk(ERROR_EVENT if case.kind == "error-event" else REST)
            self._chunk(b"")

    def _chunk(self, data: bytes) -> None:
        is_chunked = self.request_version == "HTTP/1.1"
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data) if is_chunked else data)

    def log_message(self, format: str, *args: Any) -> None:
        pass
