"""Coverage-guided fuzzing of our own parsers: `make fuzz`.

The arguments are libFuzzer's flags, and the names of any targets to keep to.
"""

import copy
import json
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime

import atheris

with atheris.instrument_imports(include=["thinwire"]):
    from thinwire import APIError, check, check_tools, repair
    from thinwire.contract.cache.explain import explain
    from thinwire.contract.cache.prompt import read_prompt
    from thinwire.contract.vetting import Vetting
    from thinwire.contract.view import Terms
    from thinwire.contract.waste.finder import WasteFinder
    from thinwire.contract.waste.replay import replayed
    from thinwire.gateway.admit.choice import Chooser
    from thinwire.gateway.admit.inspection import inspect_body
    from thinwire.gateway.billing.chat_meter import ChatMeter, without_usage_chunk
    from thinwire.gateway.billing.meter import Meter
    from thinwire.gateway.config.naming import Naming
    from thinwire.gateway.config.schema import Alias
    from thinwire.migrate import MigrationError, from_openai, from_prompt
    from thinwire.models.prices import default_prices
    from thinwire.platforms.eventstream import EventStreamDecoder
    from thinwire.platforms.replies import first_party_error
    from thinwire.protocol.accumulator import Accumulator
    from thinwire.protocol.envelope import Envelope
    from thinwire.protocol.sse import Framer, parse_frames

from tests.support import clouds, wire
from tests.support.strategies import MODELS, OPENAI_REQUEST, RICH_REQUEST, places

STREAM = wire.start() + wire.open_tool(1) + wire.tool_json('{"a":', 1) + wire.text_stream("a", "b")
EVENTS = [json.loads(data) for _, data in parse_frames(STREAM)]
del EVENTS[3]  # the second message_start
WORDS = """type text role user assistant system content tool_use tool_result name id $ref # anyOf
    allOf oneOf required object properties document source base64 url search_result compaction
    cache_control ttl 1h status running is_error enabled any tool tools thinking""".split()  # noqa: SIM905
ODD = [
    None,
    True,
    False,
    0,
    -1,
    1.5,
    10**30,
    "",
    " ",
    "\ud83d",
    [],
    {},
    [[]],
    [{}],
    [None],
    *MODELS,
]
SEPARATORS = ["\n\nHuman:", "\n\nAssistant:", "<SYSTEM>", "</SYSTEM>", "\r\n", "word"]


def mutated(original, data):
    value = copy.deepcopy(original)
    for _ in range(data.ConsumeIntInRange(1, 6)):
        if not (everywhere := places(value)):
            break
        container, key = data.PickValueInList(everywhere)
        other, other_key = data.PickValueInList(everywhere)
        new = copy.deepcopy(
            data.PickValueInList([other[other_key], data.PickValueInList(ODD + WORDS)])
        )
        action = data.ConsumeIntInRange(0, 2)
        if action == 0:
            container[key] = new
        elif action == 1:
            del container[key]
        elif isinstance(container, dict):
            container[data.PickValueInList(WORDS)] = new
        else:
            container.insert(key, new)
    return value


def framing(data):
    at, size = data.ConsumeIntInRange(0, len(STREAM)), data.ConsumeIntInRange(1, 40)
    stream, framer = STREAM[:at] + data.ConsumeBytes(200) + STREAM[at:], Framer()
    pieces = [framer.feed(stream[start : start + size]) for start in range(0, len(stream), size)]
    assert b"".join(pieces) + framer.pending == stream
    assert [f for piece in pieces for f in parse_frames(piece)] == parse_frames(
        Framer().feed(stream)
    )
    Meter().read_frames(b"".join(pieces))


def binary_framing(data):
    """The checksums are made right, or nothing would get past them."""
    sound = clouds.chunks(STREAM[: STREAM.index(b"\n\n") + 2])
    head, payload = sound[12:87], sound[87:-4]
    at, noise = (
        data.ConsumeIntInRange(0, len(head)),
        data.ConsumeBytes(data.ConsumeIntInRange(0, 40)),
    )
    odd = data.PickValueInList(
        [
            noise,
            clouds.raw_frame(
                head[:at] + noise + head[at + data.ConsumeIntInRange(0, 9) :], payload
            ),
            clouds.raw_frame(head, noise),
            clouds.chunk(noise),
            clouds.frame(noise, message_type="exception", exception_type=noise.decode("latin-1")),
        ]
    )
    stream, size = sound + odd + sound, data.ConsumeIntInRange(1, 99)
    whole, split = EventStreamDecoder(), EventStreamDecoder()
    decoded = whole.feed(stream) + whole.feed(b"")
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert (b"".join(map(split.feed, [*pieces, b""])), split.fault) == (decoded, whole.fault)
    assert Framer().feed(decoded) == decoded
    assert json.loads(first_party_error(400, noise, {}, ""))["type"] == "error"


def envelopes(data):
    text = data.ConsumeBytes(60)
    body = data.PickValueInList([text, b'{"model":1,%b}' % text, b'{"%b" : [], "model":2 }' % text])
    try:
        envelope, before = Envelope(body), json.loads(body)
    except ValueError:
        return
    assert json.loads(envelope.changed({"model": "m"})) == before | {"model": "m"}


def events(data):
    accumulator, meter = Accumulator(), Meter()
    with suppress(APIError):
        for event in mutated(EVENTS, data):
            meter.read_frames(b"data: %b\n\n" % json.dumps(event).encode())
            if isinstance(event, dict) and isinstance(event.get("type"), str):
                accumulator.add(event)
    assert default_prices().cost(meter.model, meter.usage or {}).nanousd >= 0
    accumulator.snapshot()


def requests(data):
    request, version = (
        mutated(RICH_REQUEST, data),
        data.PickValueInList(["2023-06-01", "2026-10-21"]),
    )
    done = repair(request, unsafe=True, version=version)
    assert done.remaining == check(done.request, version=version)
    assert not repair(done.request, unsafe=True, version=version).changes
    check_tools(request)
    platform = data.PickValueInList(clouds.CLOUDS)
    done = repair(request, unsafe=True, platform=platform)
    assert done.remaining == check(done.request, platform=platform)
    terms = Terms(version, (), "messages")
    inspect_body(json.dumps(request).encode(), terms, Vetting("off", None, False))
    chooser = Chooser(Naming({RICH_REQUEST["model"]: Alias(models=("m",))}, {}, ()), "k", None, "")
    inspect_body(json.dumps(request).encode(), terms, Vetting("off", None, False), chooser)
    explain(read_prompt(RICH_REQUEST), read_prompt(request))


def sightings(data):
    """Any counts may come with any request."""
    finder, request, time_s = WasteFinder(), RICH_REQUEST, 0
    for _ in range(data.ConsumeIntInRange(1, 6)):
        request = data.PickValueInList([request, mutated(request, data)])
        time_s += data.PickValueInList([0, 1, 400])
        line = {name: data.PickValueInList([0, 3, 5000, 90_000]) for name in wire.TOKEN_COUNTS}
        line |= {"time": datetime.fromtimestamp(time_s, UTC).isoformat(), "request": request}
        finder.add(replayed("a", line, default_prices()))
    list(finder.runs.confirmed(time_s + 4000))


def converters(data):
    prompt = "".join(data.PickValueInList(SEPARATORS) for _ in range(data.ConsumeIntInRange(0, 8)))
    assert not [f for f in from_prompt(prompt).remaining if f.severity == "error"]
    with suppress(MigrationError):
        from_prompt(mutated({"prompt": prompt, "stop_sequences": ["a"], "model": "m"}, data))
    with suppress(MigrationError):
        from_openai(mutated(OPENAI_REQUEST, data))


def chats(data):
    chooser = Chooser(Naming({}, {}, ()), "k", None, "")
    body = json.dumps(mutated(OPENAI_REQUEST | {"stream": True, "stream_options": {}}, data))
    inspect_body(body.encode(), None, Vetting("off", None, False), chooser)
    choice = {"delta": {"content": "a", "tool_calls": [{}]}, "finish_reason": "stop"}
    chunk = {"model": "m", "choices": [choice], "usage": {"prompt_tokens": 1}}
    meter, text = ChatMeter(), json.dumps(mutated(chunk, data)).encode()
    meter.read_frames(without_usage_chunk(b"data: %b\n\n" % text))
    meter.read_reply(text)
    ends = [b"\n\n", b"\r\r", b"\r\n\r\n", b"\n\r\n", b"\r\n\n", b"\r\n\r"]
    kept, dropped = (
        b"data: %b%b" % (json.dumps(each).encode(), data.PickValueInList(ends))
        for each in (chunk, chunk | {"choices": []})
    )
    assert without_usage_chunk(kept + dropped + kept) == kept + kept
    assert default_prices().cost(meter.model, meter.usage or {}).nanousd >= 0


TARGETS = [framing, binary_framing, envelopes, events, requests, sightings, converters, chats]
CHOSEN = [each for each in TARGETS if each.__name__ in sys.argv] or TARGETS


def one_input(content):
    data = atheris.FuzzedDataProvider(content)
    data.PickValueInList(CHOSEN)(data)


flags = [argument for argument in sys.argv if argument.startswith("-")]
atheris.Setup([sys.argv[0], *flags, f"-artifact_prefix={tempfile.gettempdir()}/"], one_input)
atheris.Fuzz()
