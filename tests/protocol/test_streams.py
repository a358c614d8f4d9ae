import itertools
import json

import msgspec
import pytest

from tests.support import wire
from thinwire import APIResponseValidationError
from thinwire.protocol.accumulator import Accumulator
from thinwire.protocol.sse import Framer, encode_event, parse_frames


def assemble(*chunks):
    framer, accumulator = Framer(), Accumulator()
    for chunk in chunks:
        for _, data in parse_frames(framer.feed(chunk)):
            accumulator.add(msgspec.json.decode(data))
    return accumulator.snapshot()


TRICKY = ["caf\u00e9 \u2028", "\u2029\u0085", "\U0001f600"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_same_message_at_every_split_point(line_end):
    stream = b": hello\n\n" + wire.text_stream(*TRICKY).replace(b"\ndata", b"\n: note\ndata", 2)
    stream = stream.replace(b"\n", line_end)
    expected = wire.message("".join(TRICKY))
    for cut in range(len(stream)):
        assert assemble(stream[:cut], stream[cut:]) == expected
    assert assemble(*(bytes([byte]) for byte in stream)) == expected


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_the_framer_changes_no_byte(size):
    stream = wire.text_stream("a", "b").replace(b"\n", b"\r\n")
    framer = Framer()
    whole = [framer.feed(stream[i : i + size]) for i in range(0, len(stream), size)]
    assert b"".join(whole) + framer.pending == stream
    assert not framer.pending.strip()


def test_fields_follow_the_sse_standard():
    assert parse_frames(b"\xef\xbb\xbfdata:a\ndata:  b\nid: 1\nevent:x\n\nevent: no-data\n\n") == [
        (b"x", b"a\n b")
    ]


@pytest.mark.parametrize("ending", [b"", b"\n\n"])
def test_an_event_over_the_limit_is_refused(ending):
    with pytest.raises(APIResponseValidationError, match="limit of 100 bytes"):
        Framer(100).feed(b"data: " + b"x" * 100 + ending)


def test_the_limit_is_for_one_event_not_one_chunk():
    assert Framer(100).feed(wire.PING * 50) == wire.PING * 50


def test_encoding_pads_before_the_last_brace():
    assert encode_event({"type": "ping"}, 2) == b'event: ping\ndata: {"type":"ping"  }\n\n'


def test_deltas_of_open_blocks_may_interleave():
    message = assemble(
        *(wire.start(), wire.open_text(0), wire.open_tool(1), wire.tool_json('{"a"', 1)),
        *(wire.text("x", 0), wire.tool_json(":1}", 1), wire.close(1), wire.text("y", 0)),
        *(wire.close(0), wire.finish("tool_use")),
    )
    assert (message.text, message.content[1].input) == ("xy", {"a": 1})
    assert not message.content[1].incomplete


def test_a_call_cut_by_max_tokens_is_marked_and_not_replayed():
    message = assemble(
        *(wire.start(), wire.open_text(0), wire.text("x"), wire.close(0), wire.open_tool(1)),
        *(wire.tool_json('{"a": 1, "b": "cu', 1), wire.close(1), wire.finish("max_tokens")),
    )
    assert message.content[1].incomplete
    assert message.content[1].input == {"a": 1}
    assert message.to_param() == {"role": "assistant", "content": [{"type": "text", "text": "x"}]}


def test_a_withdrawn_block_frees_its_index():
    withdrawn = [wire.start(), wire.open_tool(), wire.tool_json("{"), wire.close(incomplete=True)]
    assert assemble(*withdrawn).content == []
    assert assemble(*withdrawn).incomplete_content[0].partial_json == "{"
    fallback = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
    opening = wire.frame("content_block_start", index=0, content_block=fallback)
    message = assemble(*withdrawn, opening, wire.close(), wire.finish())
    assert (message.content, message.model, message.incomplete_content) == ([fallback], "b", [])


def test_usage_is_cumulative():
    opening = wire.start(input_tokens=702, cache_read_input_tokens=1)
    usage = assemble(opening, wire.finish(input_tokens=1591, cache_read_input_tokens=1)).usage
    assert (usage.input_tokens, usage.cache_read_input_tokens) == (1591, 1)
    assert assemble(opening, wire.finish(input_tokens=None)).usage.input_tokens == 702


def test_the_unknown_passes():
    block = {"type": "hologram", "layers": [{"depth": 3}]}
    message = assemble(
        wire.start(),
        wire.frame("weather", sunny=True),
        wire.frame("content_block_start", index=0, content_block=block),
        wire.frame("content_block_delta", index=0, delta={"type": "shimmer_delta"}),
        wire.close(),
        wire.frame("message_delta", delta={"stop_reason": "bored", "mood": 1}, usage={"x": 2}),
    )
    assert message.content[0].layers[0].depth == 3
    assert (message.stop_reason, message.mood, message.usage.x) == ("bored", 1, 2)
    assert message.to_dict()["content"] == [block]


def test_events_in_any_order_give_a_message_or_our_own_error():
    frames = [wire.start(), wire.open_text(), wire.text("a"), wire.close(), wire.finish()]
    refused = 0
    for order in itertools.permutations(frames):
        try:
            assemble(*order)
        except APIResponseValidationError:
            refused += 1
    assert (
        refused == 112
    )  # a block need not have ended before `finish`, and text may follow its end


def test_a_guardrail_may_go_on_with_a_text_block_that_has_ended():
    ended = wire.start(), wire.open_text(), wire.text("a"), wire.close()
    assert assemble(*ended, wire.text("b"), wire.close(), wire.finish()).text == "ab"


@pytest.mark.parametrize(
    "event",
    [
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": {}}},
        {"type": "content_block_start", "index": "1", "content_block": {"type": "text"}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": []}},
    ],
)
def test_a_malformed_event_is_refused_and_leaves_the_snapshot_sound(event):
    accumulator = Accumulator()
    for _, data in parse_frames(wire.start() + wire.open_text() + wire.text("so far")):
        accumulator.add(json.loads(data))
    with pytest.raises(APIResponseValidationError):
        accumulator.add(event)
    assert accumulator.snapshot().text == "so far"


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_block_that_is_started_twice_loses_no_text(is_stopped):
    first = wire.open_text(), wire.text("One. "), *[wire.close()] * is_stopped
    second = wire.open_text(), wire.text("Two."), wire.close()
    third = wire.open_text(1), wire.text(" Three.", 1), wire.close(1)
    message = assemble(wire.start(), *first, *second, *third, wire.finish(), wire.STOP)
    assert [block.text for block in message.content] == ["One. ", "Two.", " Three."]


def test_a_block_that_is_only_announced_twice_is_one_block():
    twice = wire.open_text(), wire.open_text(), wire.text("a"), wire.close()
    call = wire.open_tool(1), wire.open_tool(1), wire.tool_json('{"a": 1}', 1), wire.close(1)
    text, called = assemble(wire.start(), *twice, *call).content
    assert (text.text, called.input, called.incomplete) == ("a", {"a": 1}, False)


@pytest.mark.parametrize(("second", "kept"), [("toolu_2", 2), ("toolu_1", 1)])
def test_whole_calls_at_one_index_are_each_kept_once(second, kept):
    whole = wire.tool_json('{"a": 1}')
    message = assemble(
        wire.start(), wire.open_tool(), whole, wire.open_tool(id=second), whole, wire.close()
    )
    assert [(call.input, call.incomplete) for call in message.content] == [({"a": 1}, False)] * kept


@pytest.mark.parametrize(
    "odd",
    [
        *(b"", b"event:x\ndata: 1\n\n", b"data: 1\nevent: x\n\n", b": a\n: b\n\n"),
        *(b"event: x\ndata: 1\r\n\n", b"data: 1\ndata: 2\n\n", b"event: x\ndata: 1\n: c\n\n\n\n"),
    ],
)
def test_many_frames_at_once_are_read_as_each_is_alone(odd):
    frames = [*map(wire.text, TRICKY * 10), odd, wire.text("")]
    assert parse_frames(b"".join(frames)) == [f for each in frames for f in parse_frames(each)]
