"""Sends probes through a proxy, and compares what went in at each end with what came out."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from thinwire.common.errors import AnthropicError
from thinwire.diagnosis import probe
from thinwire.diagnosis.probe import Probe, ProbeCase, ProbeKind
from thinwire.diagnosis.recording import Recording, record
from thinwire.diagnosis.stream import UNBUFFER, UNCOMPRESS
from thinwire.http.headers import with_headers
from thinwire.protocol.api import OLDEST_VERSION, split_betas
from thinwire.protocol.errors import APIConnectionError
from thinwire.protocol.sse import PING

_BETAS: Final = ("context-management-2025-06-27", "thinwire-probe-2026-01-01")
_OTHER_HEADERS: Final = {"anthropic-version": OLDEST_VERSION, "anthropic-probe": "1"}
_FIELDS: Final = ("system", "context_management", "probe_field")
_RELAY: Final = "relay the bytes as they are, without parsing and writing them again"
_PATIENCE_S: Final = 20


class Trial(NamedTuple):
    check: str
    problem: str | None
    remedy: str


def _parsed(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(body))
    return {}


def _lost(what: str, wanted: Mapping[str, str], got: Any) -> str | None:
    names = [name for name, value in wanted.items() if got.get(name) != value]
    return f"{what} dropped or changed: {', '.join(names)}" if names else None


@dataclass
class Examination:
    url: str
    key: str
    model: str
    upstream: Probe

    def _body(self, case: ProbeCase) -> bytes:
        """Valid, but spelled as no JSON library would spell it."""
        return (
            '{"system":"caf\\u00e9" ,  "max_tokens":1,"context_management":{"edits":[]},\n'
            f'"probe_field":1.0e0,"stream":{json.dumps(case.kind not in ("reply", "error"))},'
            f'"model":{json.dumps(self.model)},'
            f'"messages":[{{"role":"user","content":"{case.mark}"}}]}}'
        ).encode()

    def _send(self, kind: ProbeKind) -> tuple[ProbeCase, Recording]:
        case, recording = self.upstream.expect(kind), Recording()
        headers = {
            "x-api-key": self.key,
            "authorization": f"Bearer {self.key}",
            "content-type": "application/json",
            "accept-encoding": "gzip",
            "anthropic-beta": ",".join(_BETAS),
            **_OTHER_HEADERS,
        }
        try:
            for _ in record(
                recording, self.url, with_headers({}, headers), self._body(case), _PATIENCE_S
            ):
                if "content_block_delta" in recording.names:
                    case.opening_seen.set()
        except APIConnectionError:
            recording.end = "broken"
        return case, recording

    def reach(self, wait_s: float) -> tuple[ProbeCase, Recording]:
        """Try until a request comes through to the probe. Raises if none does."""
        give_up_s = time.monotonic() + wait_s
        while True:
            case, recording = self._send("reply")
            if case.visits:
                return case, recording
            # Any clear answer is from somewhere else, perhaps the real API: don't send it more.
            if (recording.status or 500) < 500 or time.monotonic() >= give_up_s:
                raise AnthropicError(self._unreached(recording))
            time.sleep(0.5)

    def _unreached(self, recording: Recording) -> str:
        answer = f"answered {recording.status}" if recording.status else "gave no answer"
        hint = f"Point the proxy's upstream at {self.upstream.url}."
        if recording.status in (401, 403):
            hint = "Give its key in ANTHROPIC_API_KEY, and a model that it allows with --model."
        return f"The proxy {answer}, and nothing reached the probe. {hint}"

    def verdicts(self, first: tuple[ProbeCase, Recording]) -> Iterator[Trial]:
        yield from self._of_request(first[0])
        yield from _of_reply(first[1])
        yield from _of_stream(*self._send("stream"))
        yield _of_cut(self._send("cut")[1])
        yield _of_errors(self._send("error-event")[1], self._send("error")[1])

    def _of_request(self, case: ProbeCase) -> Iterator[Trial]:
        visit, sent = case.visits[0], self._body(case)
        betas = split_betas(",".join(visit.headers.get_all("anthropic-beta", [])))
        missing = ", ".join(beta for beta in _BETAS if beta not in betas)
        problem = f"dropped from anthropic-beta: {missing}" if missing else None
        yield Trial("betas", problem, "forward anthropic-beta whole, with no allow-list")
        problem = _lost("request headers", _OTHER_HEADERS, visit.headers)
        yield Trial("request headers", problem, "forward every anthropic-* header")
        problem = _lost(
            "fields", {name: _parsed(sent)[name] for name in _FIELDS}, _parsed(visit.body)
        )
        yield Trial("request fields", problem, "forward every field, known or not")
        problem = None if visit.body == sent else "the request's bytes were rewritten"
        yield Trial("request bytes", problem, _RELAY)


def _of_reply(reply: Recording) -> Iterator[Trial]:
    problem = None if reply.body == probe.REPLY else "the reply's bytes were rewritten"
    yield Trial("reply bytes", problem, _RELAY)
    problem = _lost("response headers", probe.REPLY_HEADERS, reply.headers)
    yield Trial("reply headers", problem, "return request-id and every anthropic-* header")


def _of_stream(case: ProbeCase, stream: Recording) -> Iterator[Trial]:
    buffered = f"the stream is buffered: no event came for {probe.BUFFER_PATIENCE_S:g} s"
    yield Trial("buffering", buffered if case.was_buffered else None, UNBUFFER)
    is_compressed = stream.headers.get("content-encoding", "identity") != "identity"
    yield Trial("compression", "the stream is compressed" if is_compressed else None, UNCOMPRESS)
    problem = None if "ping" in stream.names else "a ping was lost"
    yield Trial("pings", problem, "relay pings, or a long silence looks like a dead connection")
    is_same = stream.body.replace(PING, b"") == (probe.OPENING + probe.REST).replace(PING, b"")
    yield Trial("stream bytes", None if is_same else "the stream was rewritten", _RELAY)


def _of_cut(stream: Recording) -> Trial:
    problem = None
    if "message_stop" in stream.names:
        problem = "a cut stream was hidden behind a message_stop that the upstream never sent"
    elif stream.end == "silent":
        problem = "a cut stream was left hanging"
    elif stream.end == "clean" and stream.status == 200 and "error" not in stream.names:
        problem = "a cut stream was hidden: it ended cleanly, with no error"
    remedy = "send an `error` event, or drop the connection (nginx: `proxy_http_version 1.1`)"
    return Trial("truncation", problem, remedy)


def _of_errors(stream: Recording, refusal: Recording) -> Trial:
    problem = _lost("a 429's headers were", probe.ERROR_HEADERS, refusal.headers)
    if (refusal.status, refusal.body) != (429, probe.ERROR):
        problem = f"a 429 was altered: it came as a {refusal.status}, or with another body"
    elif probe.ERROR_EVENT not in stream.body:
        problem = "an error event in a stream was altered or dropped"
    return Trial("errors", problem, "return errors unchanged: clients recover by their wording")
