"""How `thinwire trace` shows a stream and its diagnosis."""

import json
from collections.abc import Iterable, Mapping, Sequence

from thinwire.cli.output.terminal import print_json, show
from thinwire.diagnosis.recording import Recording, TimedEvent
from thinwire.diagnosis.stream import Diagnosis
from thinwire.diagnosis.traced_call import SecretMask, TracedCall


class StreamPrinter:
    """Prints text as the stream arrives, or else JSON at the end. Both go through `mask`."""

    def __init__(self, mask: SecretMask, *, raw: bool, as_json: bool) -> None:
        self._mask, self._raw, self._as_json = mask, raw, as_json
        self._last_s = 0.0

    def saved(self, recording: Recording) -> None:
        if recording.status:
            self._head("<", str(recording.status), recording.headers)
        if self._raw:
            self._line(f"  raw {recording.body!r}")
        self._chunk(recording, recording.events)

    def live(self, call: TracedCall, arrivals: Iterable[list[TimedEvent]]) -> None:
        """`arrivals` is what `call.send` yields."""
        recording = call.recording
        self._head(">", "POST /v1/messages", call.headers)
        for events in arrivals:
            if not recording.chunks:
                self._head("<", str(recording.status), recording.headers)
            self._chunk(recording, events)

    def finish(self, recording: Recording, found: Sequence[Diagnosis]) -> None:
        self._line()
        for each in found:
            self._line(f"{each.code}: {each.message}\n  remedy: {each.remedy}")
        if not found:
            self._line("ok: the stream is whole and in order")
        if self._as_json:
            report = {
                "status": recording.status,
                "headers": self._mask.headers(recording.headers),
                "events": [
                    {"name": n, "at_s": at_s, "bytes": len(d)} for at_s, n, d in recording.events
                ],
                "diagnosis": [each._asdict() for each in found],
            }
            print_json(json.loads(self._mask.text(json.dumps(report))))

    def _line(self, text: str = "") -> None:
        if not self._as_json:
            show(self._mask.text(text))

    def _head(self, mark: str, first_line: str, headers: Mapping[str, str]) -> None:
        self._line(f"{mark} {first_line}")
        for name, value in self._mask.headers(headers).items():
            self._line(f"{mark} {name}: {value}")
        self._line()

    def _chunk(self, recording: Recording, events: Iterable[TimedEvent]) -> None:
        if self._raw and recording.chunks and (chunk := recording.chunks[-1][1]):
            self._line(f"  raw {chunk!r}")
        for event in events:
            timing = ""
            if event.at_s is not None:
                timing = f"{event.at_s:8.3f} s {(event.at_s - self._last_s) * 1000:+9.1f} ms"
                self._last_s = event.at_s
            self._line(f"{timing} {len(event.data):7,} B  {event.name or '(no name)'}")
