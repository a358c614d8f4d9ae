"""Coverage-guided fuzzing of our own parsers: `make fuzz`. The arguments are libFuzzer's."""

import copy
import json
import sys
import tempfile
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["thinwire"]):
    from thinwire import APIError, check, check_tools, repair
    from thinwire.contract.cache.explain import explain
    from thinwire.contract.cache.prompt import read_prompt
    from thinwire.contract.vetting import Vetting
    from thinwire.contract.view import Terms
    from thinwire.gateway.admit.inspection import inspect_body
    from thinwire.gateway.billing.meter import Meter
    from thinwire.migrate import MigrationError, from_openai, from_prompt
    from thinwire.models.prices import default_prices
    from thinwire.protocol.accumulator import Accumulator
    from thinwire.protocol.sse import Framer, parse_frames

from tests.support import wire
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
    terms = Terms(version, (), "messages")
    inspect_body(json.dumps(request).encode(), terms, Vetting("off", None, False))
    explain(read_prompt(RICH_REQUEST), read_prompt(request))


def converters(data):
    prompt = "".join(data.PickValueInList(SEPARATORS) for _ in range(data.ConsumeIntInRange(0, 8)))
    assert not [f for f in from_prompt(prompt).remaining if f.severity == "error"]
    with suppress(MigrationError):
        from_prompt(mutated({"prompt": prompt, "stop_sequences": ["a"], "model": "m"}, data))
    with suppress(MigrationError):
        from_openai(mutated(OPENAI_REQUEST, data))


def one_input(content):
    data = atheris.FuzzedDataProvider(content)
    data.PickValueInList([framing, events, requests, converters])(data)


atheris.Setup([*sys.argv, f"-artifact_prefix={tempfile.gettempdir()}/"], one_input)
atheris.Fuzz()
