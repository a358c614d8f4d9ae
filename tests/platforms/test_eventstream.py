"""AWS's binary stream."""

import json
import struct
import zlib

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

from tests.support import clouds, wire
from thinwire.platforms.eventstream import EventStreamDecoder, encode_chunk

EVENTS = [wire.start(), wire.open_text(), wire.text("é\u2028€"), wire.close(), wire.STOP]
FRAMES = list(map(clouds.chunks, EVENTS))
STREAM = b"".join(FRAMES)


def decoded(*pieces):
    decoder = EventStreamDecoder()
    return b"".join(map(decoder.feed, [*filter(None, pieces), b""])), decoder.fault


def whole_before(at):
    ends = [len(b"".join(FRAMES[: n + 1])) for n in range(len(FRAMES))]
    return b"".join(event for event, end in zip(EVENTS, ends, strict=True) if end <= at), at in ends


def test_every_split_point_gives_the_same_events():
    expected = (b"".join(EVENTS), None)
    assert all(decoded(STREAM[:at], STREAM[at:]) == expected for at in range(len(STREAM)))
    assert decoded(*(bytes([byte]) for byte in STREAM)) == expected


def test_a_cut_anywhere_but_between_frames_is_a_fault_after_the_whole_ones():
    for at in range(1, len(STREAM)):
        (events, fault), (expected, is_between) = decoded(STREAM[:at]), whole_before(at)
        assert (events, fault is None) == (expected, is_between)


def test_any_changed_byte_is_a_bad_checksum_and_nothing_follows_it():
    for at in range(len(STREAM)):
        damaged = STREAM[:at] + bytes([STREAM[at] ^ 4]) + STREAM[at + 1 :]
        events, fault = decoded(damaged, STREAM)
        assert (events, "bad checksum" in fault) == (whole_before(at)[0], True)


@pytest.mark.parametrize("lengths", [(2**31, 0), (15, 0), (20, 5)])
def test_an_impossible_length_is_refused_at_once(lengths):
    prelude, decoder = struct.pack(">II", *lengths), EventStreamDecoder()
    assert decoder.feed(prelude + struct.pack(">I", zlib.crc32(prelude))) == b""
    assert "impossible length" in decoder.fault


@pytest.mark.parametrize(
    ("frame", "kind"),
    [
        (clouds.exception("throttlingException"), "rate_limit_error"),
        (clouds.exception("serviceUnavailableException"), "overloaded_error"),
        (clouds.exception("internalServerException"), "api_error"),
        (clouds.exception("modelStreamErrorException"), "api_error"),
        (clouds.exception("modelTimeoutException"), "timeout_error"),
        (clouds.exception("validationException"), "invalid_request_error"),
        (clouds.exception("newException"), "api_error"),
        (
            clouds.frame(
                b"",
                message_type="error",
                error_code="ThrottlingException",
                error_message="Slow down.",
            ),
            "rate_limit_error",
        ),
    ],
)
def test_an_exception_is_an_error_event(frame, kind):
    assert decoded(frame) == (wire.error(kind, "Slow down."), None)


def test_an_events_json_keeps_its_bytes_whatever_its_layout():
    data = b'{ "index":1.0,\n"type":"new_event" }'
    assert decoded(clouds.chunk(data))[0] == b"event: new_event\ndata: %b\n\n" % data.replace(
        b"\n", b"\ndata: "
    )


def test_headers_of_every_type_and_frames_that_hold_no_event_are_passed_over():
    sizes = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 6: 2, 8: 8, 9: 16}
    head = b"".join(b"\1x" + bytes([kind]) + bytes(size) for kind, size in sizes.items())
    others = clouds.raw_frame(head, b"") + clouds.chunk(b'{"trace":1}')
    assert decoded(others, FRAMES[0]) == (EVENTS[0], None)


@given(st.binary(max_size=40), st.binary(max_size=40))
def test_a_sound_frame_with_any_content_gives_whole_events_or_a_fault(head, payload):
    for frame in (clouds.raw_frame(head, payload), clouds.chunk(payload)):
        events, fault = decoded(frame + FRAMES[0])
        assert bool(fault) != events.endswith(EVENTS[0])


def test_botocore_reads_what_the_simulator_writes():
    buffer = EventStreamBuffer()
    buffer.add_data(encode_chunk(b"{}"))
    (message,) = buffer
    assert (message.headers[":event-type"], json.loads(message.payload)["bytes"]) == (
        "chunk",
        "e30=",
    )
