"""Real replies, read by the official SDK and by `Anthropic`."""

import json

import anthropic

import thinwire
from tests.support import wire
from tests.support.upstream import stream_reply


def replies(recordings, *, streamed):
    return [
        each["response"]
        for each in recordings
        if each["status"] == 200 and each["path"].partition("?")[0] == "/v1/messages"
        if each["response"].startswith("{") != streamed
    ]


def test_every_recorded_reply_dumps_as_the_sdks_does(recordings):
    bodies = replies(recordings, streamed=False)
    assert len(bodies) > 100
    options = {"mode": "json", "exclude_none": True, "by_alias": True, "warnings": False}
    for body in bodies:
        theirs = anthropic.types.beta.BetaMessage.construct(**json.loads(body))
        ours = thinwire.types.beta.BetaMessage.construct(**json.loads(body))
        assert ours.model_dump(**options) == theirs.model_dump(**options)
        assert [f"Beta{type(b).__name__}" for b in ours.content] == [
            type(b).__name__ for b in theirs.content
        ]


def test_every_recorded_stream_gives_the_sdks_events(recordings, upstream):
    def events(client, body):
        upstream.script(stream_reply(f"{body}\n\n".encode()))
        with client.beta.messages.stream(**wire.request()) as stream:
            # The SDK goes on changing the objects in its events, so each is copied as it comes.
            return [
                event.to_dict(mode="json", exclude_none=True, warnings=False) for event in stream
            ]

    theirs, ours = (m.Anthropic(base_url=upstream.url, api_key="k") for m in (anthropic, thinwire))
    bodies = replies(recordings, streamed=True)
    assert len(bodies) > 50
    for body in bodies:
        assert events(ours, body) == events(theirs, body)
