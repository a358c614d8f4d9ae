import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Final

import typer

from thinwire.cli.input.options import ApiVersion, AsJson, BaseUrl, Betas, split_lists
from thinwire.cli.input.single import parse_request, read_request
from thinwire.cli.input.text import STDIN, InputError, read_text
from thinwire.cli.output.terminal import EXIT_FAILED, fail, print_json, show
from thinwire.diagnosis.recording import Recording, TimedEvent, record
from thinwire.diagnosis.saved import read_gzipped, read_saved
from thinwire.diagnosis.stream import diagnose
from thinwire.http.headers import with_headers
from thinwire.platforms import environment, open_platform
from thinwire.platforms.base import Account
from thinwire.protocol.api import LATEST_VERSION
from thinwire.protocol.encoding import to_json

app = typer.Typer()
_SECRET_HEADERS: Final = ("auth", "key", "cookie", "secret")
_MASK: Final = "********"


class _View:
    """Shows a recording as it grows, with the key masked wherever it turns up."""

    def __init__(self, *, raw: bool, quiet: bool) -> None:
        self._raw, self._quiet = raw, quiet
        self.secret = ""
        self._last_s = 0.0

    def masked(self, text: str) -> str:
        return text.replace(self.secret, _MASK) if len(self.secret) > 7 else text

    def masked_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: _MASK if any(word in name for word in _SECRET_HEADERS) else self.masked(value)
            for name, value in headers.items()
        }

    def line(self, text: str = "") -> None:
        if not self._quiet:
            show(self.masked(text))

    def head(self, mark: str, first_line: str, headers: Mapping[str, str]) -> None:
        self.line(f"{mark} {first_line}")
        for name, value in self.masked_headers(headers).items():
            self.line(f"{mark} {name}: {value}")
        self.line()

    def chunk(self, recording: Recording, events: Iterable[TimedEvent]) -> None:
        if self._raw and recording.chunks and (chunk := recording.chunks[-1][1]):
            self.line(f"  raw {chunk!r}")
        for event in events:
            timing = ""
            if event.at_s is not None:
                timing = f"{event.at_s:8.3f} s {(event.at_s - self._last_s) * 1000:+9.1f} ms"
                self._last_s = event.at_s
            self.line(f"{timing} {len(event.data):7,} B  {event.name or '(no name)'}")


@app.command("trace")
def trace(
    file: Annotated[str, typer.Argument(help="A request to send, or a saved stream.")],
    base_url: BaseUrl = None,
    api_version: ApiVersion = None,
    betas: Betas = None,
    raw: Annotated[bool, typer.Option("--raw", help="Also show each chunk's bytes.")] = False,
    stall: Annotated[float, typer.Option(min=0.001, help="A gap to report, in seconds.")] = 10,
    timeout: Annotated[float, typer.Option(min=0.001, help="A silence to give up after.")] = 60,
    as_json: AsJson = False,
) -> None:
    """Show a stream's headers and events with their timing, and say what is wrong with it."""
    view, recording = _View(raw=raw, quiet=as_json), read_gzipped(file)
    text = "" if recording else read_text(file)
    if recording := recording or read_saved(text):
        if recording.status:
            view.head("<", str(recording.status), recording.headers)
        if raw:
            view.line(f"  raw {recording.body!r}")
        view.chunk(recording, recording.events)
    else:
        request = parse_request(text) if file == STDIN else read_request(file).request
        if request is None:
            raise InputError("<stdin>", "this is neither a request nor a saved stream")
        version = api_version or LATEST_VERSION
        recording = _send(request, base_url, version, split_lists(betas), view, timeout)
    found = diagnose(recording, stall)
    view.line()
    for each in found:
        view.line(f"{each.code}: {each.message}\n  remedy: {each.remedy}")
    if not found:
        view.line("ok: the stream is whole and in order")
    if as_json:
        report = {
            "status": recording.status,
            "headers": view.masked_headers(recording.headers),
            "events": [
                {"name": n, "at_s": at_s, "bytes": len(d)} for at_s, n, d in recording.events
            ],
            "diagnosis": [each._asdict() for each in found],
        }
        print_json(json.loads(view.masked(json.dumps(report))))
    raise typer.Exit(EXIT_FAILED if found else 0)


def _send(
    request: Any, base_url: str | None, version: str, betas: list[str], view: _View, idle_s: float
) -> Recording:
    account = Account(base_url=base_url or environment.base_url())
    platform = open_platform(account, environment.api_key().strip())
    usual = environment.default_headers(platform, version)
    view.secret = usual.get("authorization", "").removeprefix("Bearer ")
    if not view.secret:
        fail("there is no API key; set ANTHROPIC_API_KEY")
    # It offers compression, as the official SDKs do, to see what they would get.
    extra = {"content-type": "application/json", "accept-encoding": "gzip, deflate"}
    headers = with_headers(usual, {**extra, "anthropic-beta": ",".join(betas) or None})
    recording, body = Recording(), to_json(request | {"stream": True})
    view.head(">", "POST /v1/messages", headers)
    for events in record(recording, platform.base_url, headers, body, idle_s):
        if not recording.chunks:
            view.head("<", str(recording.status), recording.headers)
        view.chunk(recording, events)
    return recording
