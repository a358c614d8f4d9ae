"""A scripted HTTP server that shares no code with thinwire, and controls every byte it sends."""

import json
import select
import socket
import ssl
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

DROP = object()
"""As a part of a reply: close the connection without ending the body."""
HANG = 60.0
"""As a part of a reply: say nothing more until the caller leaves."""


@dataclass
class Reply:
    """`parts` are bytes to send, seconds to wait, `threading.Event`s to wait for, or `DROP`."""

    parts: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    before_headers: list = field(default_factory=list)
    chunked: bool = True


def json_reply(body, status=200, headers=None):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content-type": "application/json", **(headers or {})}
    return Reply([content], status, headers, chunked=False)


def error_reply(status, kind, message="It failed.", headers=None, **members):
    error = {"type": kind, "message": message, **members}
    return json_reply({"type": "error", "error": error}, status, headers)


def stream_reply(*parts, headers=None):
    return Reply(
        parts, 200, {"content-type": "text/event-stream; charset=utf-8", **(headers or {})}
    )


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes
    client_port: int
    caller_left: threading.Event = field(default_factory=threading.Event)

    @property
    def json(self):
        return json.loads(self.body)


class Upstream(ThreadingHTTPServer):
    """Answers with the scripted replies in order, and then with `default(received)`."""

    request_queue_size = 1024

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.replies = deque()
        self.default = lambda received: error_reply(400, "invalid_request_error", "Not scripted.")
        self.connections = set()

    def script(self, *replies):
        self.replies.extend(replies)

    def use_tls(self, ca_file):
        """Serve HTTPS under a new authority, whose certificate is written to `ca_file`."""
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        authority.cert_pem.write_to_path(ca_file)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http", "https")
        return self

    def drop_connections(self):
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.drop_connections()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        received = Received(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(received)
        try:
            reply = self.server.replies.popleft()
        except IndexError:
            reply = self.server.default(received)
        try:
            self.send(reply)
        except OSError:
            received.caller_left.set()
            self.close_connection = True

    do_GET = do_POST = do_DELETE = do_PUT = answer

    def send(self, reply):
        if not self.play(reply.before_headers, chunked=False):
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.chunked:
            self.send_header("transfer-encoding", "chunked")
        elif "content-length" not in reply.headers:
            self.send_header("content-length", sum(len(p) for p in reply.parts if type(p) is bytes))
        self.end_headers()
        if self.play(reply.parts, reply.chunked) and reply.chunked:
            self.wfile.write(b"0\r\n\r\n")

    def play(self, parts, chunked):
        for part in parts:
            if part is DROP:
                self.close_connection = True
                return False
            if isinstance(part, threading.Event):
                part.wait(HANG)
            elif not isinstance(part, bytes):
                self.wait(part)
            elif part:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part) if chunked else part)
        return True

    def wait(self, seconds):
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        if poller.poll(seconds * 1000):
            raise ConnectionResetError

    def log_message(self, *args):
        pass
