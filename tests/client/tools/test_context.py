"""Long conversations: the cache, and compaction."""

import pytest

import thinwire
from tests.support import clouds
from tests.support.conversations import MARK, WEB_SEARCH, call, found, search
from thinwire.simulator import Reply, ToolCall

THINKS = {"model": "claude-opus-5-6", "thinking": {"type": "adaptive"}, "max_tokens": 500}
TRIGGER = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}


def at_threshold(**edit):
    return {"betas": ["compact-2026-01-12"], "context_management": {"edits": [TRIGGER | edit]}}


def read() -> str:
    return "word " * 12_000


def chat(loop, times):
    for _ in range(times):
        assert (loop.run().stop_reason, loop.stopped) == ("end_turn", "done")
        loop.messages.append({"role": "user", "content": "Again"})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"compact_at_tokens": 50_000, "stop_sequences": ["END"]},
        at_threshold(),
        at_threshold(pause_after_compaction=True),
    ],
    ids=["on demand", "threshold", "paused"],
)
def test_a_long_history_stays_bounded_and_is_all_paid_for(simulator, options, streamed):
    loop = simulator.loop(read, **THINKS, **options, stream=streamed)
    chat(loop, 4)
    loop = simulator.loop(read, state=loop.state())
    chat(loop, 4)
    replies = [thinwire.Message(request.message) for request in simulator.requests]
    assert sum(reply["content"][0]["type"] == "compaction" for reply in replies) >= 2
    assert max(str(request.json).count("word") for request in simulator.requests) <= 36_100
    assert loop.messages[0]["content"][0]["type"] == "compaction"
    assert loop.cost == sum((reply.cost for reply in replies), thinwire.Cost())


def test_the_newest_turn_is_kept_whole_and_a_summary_is_not_a_turn(simulator):
    texts = []
    simulator.script(ToolCall("read"), ToolCall("read"), "In short.", '"Done."')
    options = {"compact_at_tokens": 30_000, "output_format": str, "on_text": texts.append}
    loop = simulator.loop(read, **THINKS, **options)
    assert (loop.run().parsed_output, loop.turns, "".join(texts)) == ("Done.", 3, '"Done."')
    _, second, summary, last = (request.json["messages"] for request in simulator.requests)
    assert summary == second
    assert [block["type"] for message in last for block in message["content"]] == [
        *("compaction", "thinking", "tool_use", "tool_result")
    ]


def test_a_failed_summary_loses_nothing(simulator, caplog):
    simulator.script(ToolCall("read"), ToolCall("read"), Reply(stop_reason="refusal"), "Done.")
    loop = simulator.loop(read, compact_at_tokens=30_000)
    assert (loop.run().text, len(loop.messages)) == ("Done.", 6)
    assert "No summary came (refusal)" in caplog.text


def test_a_summary_counts_toward_the_caps(simulator):
    simulator.script(ToolCall("read"), ToolCall("read"))
    loop = simulator.loop(read, compact_at_tokens=30_000, max_total_tokens=30_000)
    loop.run()
    assert (loop.stopped, "compaction" in simulator.requests[-1].json) == ("max_total_tokens", True)


def test_a_server_call_is_not_parted_from_its_result(simulator):
    late = Reply(content=[found(), call("b", name="read")])
    simulator.script(Reply(content=[search(), call(name="read")]), late, "Done.")
    loop = simulator.loop(read, WEB_SEARCH, compact_at_tokens=30_000)
    assert (loop.run().text, len(simulator.requests)) == ("Done.", 3)


def test_what_could_not_compact_is_refused_at_the_start(simulator):
    for options in ({"model": "claude-haiku-4-5"}, at_threshold()):
        with pytest.raises(ValueError, match="`compact_at_tokens`"):
            simulator.loop(read, compact_at_tokens=1000, **options)


@pytest.mark.parametrize("platform", ["anthropic", "bedrock"])
def test_the_cache_marker_moves_with_the_conversation(simulator, play, platform):
    server = simulator if platform == "anthropic" else play(platform)
    name, usual = clouds.client_of(platform, server.url)
    server.script(*[ToolCall("read")] * 3)
    with getattr(thinwire, name)(**usual) as client:
        loop = simulator.loop(read, client=client, model="claude-sonnet-4-6", **MARK)
        *_, before, last = (reply.usage for reply in loop)
    assert last.cache_read_input_tokens > before.cache_read_input_tokens > 10_000
    assert "cache_control" not in str(loop.messages)
    assert ("cache_control" in server.requests[-1].json) == (platform == "anthropic")
