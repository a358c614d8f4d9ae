"""Each phase by itself, on plain records. No socket is opened."""

import asyncio
import json

import pytest
from msgspec.structs import replace
from prometheus_client import CollectorRegistry

from tests.support import wire
from tests.support.gateway import sha256
from thinwire.contract.vetting import Vetting
from thinwire.gateway.admit.inquiry import Inquiry
from thinwire.gateway.admit.inspector import Inspector
from thinwire.gateway.admit.permissions import admit, permitted_route
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.hold import take_hold
from thinwire.gateway.billing.memory import NOTHING_KNOWN, Memory
from thinwire.gateway.billing.meter import Leg, Meter
from thinwire.gateway.billing.settle import NO_CHARGE, charge_for, settle
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.identify import identify, verify
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.audit_line import line_of
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.server.arrival import arrival_of
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.responder import Responder, Sent
from thinwire.gateway.upstream.attempt import Unreachable, attempt
from thinwire.gateway.upstream.attempts import Attempts
from thinwire.gateway.upstream.outgoing import request_for
from thinwire.gateway.upstream.relay import finish, relay
from thinwire.gateway.upstream.routing import ways_for
from thinwire.http.failures import TransportError
from thinwire.ledger import open_ledger
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL, Balance
from thinwire.protocol import APIConnectionError, APITimeoutError, ResponseInfo
from thinwire.telemetry.metrics import Metrics

pytestmark = pytest.mark.anyio
CONFIG = f"""
[keys.bot]
sha256 = "{sha256("their-secret")}"
models = ["{wire.MODEL}"]
usd_per_day = 1
"""
BROKE = TransportError(APIConnectionError("It broke."), "Broken")
SILENT = TransportError(APITimeoutError("idle", 1), "TimeoutError")


class Wire:
    """A transport, and its one response: these chunks, of which an exception is raised."""

    raw_headers = ((b"content-type", b"text/event-stream"), (b"set-cookie", b"a=b"))
    info = ResponseInfo(200, {"content-type": "text/event-stream"})

    def __init__(self, *chunks, failure=None):
        self._chunks, self._failure, self.is_closed = list(chunks), failure, False

    async def send(self, request, deadlines):
        if self._failure:
            raise self._failure
        return self

    @property
    def has_ended(self):
        return not self._chunks

    async def read(self):
        chunk = self._chunks.pop(0) if self._chunks else b""
        if isinstance(chunk, Exception):
            raise chunk
        return chunk

    def close(self):
        self.is_closed = True


class Written(list):
    """An ASGI `send` that keeps what it is given."""

    async def __call__(self, message):
        self.append(message)

    @property
    def body(self):
        return b"".join(message.get("body", b"") for message in self)


@pytest.fixture
def watcher(tmp_path):
    (tmp_path / "thinwire.toml").write_text(CONFIG)
    return ConfigWatcher(tmp_path / "thinwire.toml", "http://never-dialled.invalid")


@pytest.fixture
async def bookkeeper():
    keeper = Bookkeeper(open_ledger("sqlite:///:memory:"), 30)
    yield keeper
    await keeper.close()


def arrival(secret=b"their-secret", **headers):
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    line = {"method": "POST", "raw_path": b"/v1/messages", "query_string": b"beta=true"}
    return arrival_of(
        {**line, "client": ("10.0.0.7", 1), "headers": [(b"x-api-key", secret), *pairs]}
    )


def identified(arrived, watcher):
    return identify(arrived, watcher, Keyring(watcher, None, lambda: True))


async def admitted(watcher, request=None, **headers):
    arrived = arrival(**headers)
    caller = await identified(arrived, watcher)
    key, body = verify(caller), json.dumps(request or wire.request()).encode()
    inspection, _ = await Inspector().inspect(arrived, body, key)
    return admit(arrived, caller, key, permitted_route(arrived, key), inspection)


def outgoing(record, watcher, body=b"{}", trace_headers=None):
    (way,) = ways_for(record, NOTHING_KNOWN, len(body), watcher.current)
    return request_for(way, record, body, trace_headers or {}, watcher.current)


async def answer_from(transport, watcher, meter):
    config = watcher.current
    request = outgoing(await admitted(watcher), watcher)
    options = {"may_download": False, "holds_back": lambda: False}
    return await attempt(config.upstreams[0], transport, request, config, meter, **options)


async def test_a_stranger_is_identified_by_address_and_then_refused(watcher):
    caller = await identified(arrival(b"a-guess"), watcher)
    assert (caller.address, caller.key) == ("10.0.0.7", None)
    with pytest.raises(Refused) as caught:
        verify(caller)
    assert (caught.value.status, caught.value.reason) == (401, "key")


async def test_admit_knows_the_model_and_refuses_another(watcher):
    assert (await admitted(watcher)).inspection.model == wire.MODEL
    with pytest.raises(Refused) as caught:
        await admitted(watcher, wire.request(model="claude-opus-5"))
    assert (caught.value.status, caught.value.reason) == (403, "model")


async def test_no_record_shows_a_secret_or_can_be_changed(watcher):
    record = await admitted(watcher, authorization="Bearer their-login")
    upstream = watcher.current.upstreams[0]
    shown = repr((record, upstream, outgoing(record, watcher, b"a prompt")))
    assert not any(text in shown for text in ("their-", "simulated", "a prompt"))
    for each in (record, record.arrival, record.caller, record.key, record.inspection):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(each, each.__struct_fields__[0], None)


def hold_for(record, watcher, bookkeeper):
    legs = [Leg(model=record.inspection.model)]
    return take_hold(record, watcher.current, bookkeeper, NOTHING_KNOWN, legs)


async def test_a_hold_is_taken_on_the_key_and_the_total_and_swapped_for_the_cost(
    watcher, bookkeeper
):
    held = await hold_for(await admitted(watcher), watcher, bookkeeper)
    scopes, day = ("bot", TOTAL), periods_of(held.hold.started_s).day
    on_hold = Balance(held_tokens=1150, held_nanousd=3_100_000)
    assert await bookkeeper.ledger.balances(scopes, day) == dict.fromkeys(scopes, on_hold)
    meter = Meter()
    meter.is_billable = True
    meter.read_frames(wire.text_stream("Hi"))
    charge = charge_for(held, meter, (), watcher.current.prices)
    await settle(held, charge, meter, bookkeeper, Memory(bookkeeper))
    spent = Balance(15, 10 * 2000 + 5 * 10_000)
    assert await bookkeeper.ledger.balances(scopes, day) == dict.fromkeys(scopes, spent)


async def test_a_hold_that_can_never_fit_is_refused(watcher, bookkeeper):
    record = await admitted(watcher, wire.request(max_tokens=100_000))
    with pytest.raises(Refused) as caught:
        await hold_for(record, watcher, bookkeeper)
    assert (caught.value.status, caught.value.reason) == (429, "budget")


async def test_the_request_for_an_upstream_has_our_key_and_not_theirs(watcher):
    record = await admitted(watcher, cookie="a=b", traceparent="theirs", **{"anthropic-beta": "b"})
    request = outgoing(record, watcher, b"{}", {"traceparent": "ours"})
    assert (request.target, request.body) == ("/v1/messages?beta=true", b"{}")
    assert sorted(request.headers) == [
        ("accept-encoding", "identity"),
        ("anthropic-beta", "b"),
        ("authorization", "Bearer simulated"),
        ("traceparent", "ours"),
    ]


@pytest.mark.parametrize(
    ("failure", "status", "may_bill"), [(BROKE, 502, False), (SILENT, 504, True)]
)
async def test_only_a_late_upstream_may_bill_for_no_answer(watcher, failure, status, may_bill):
    meter = Meter()
    with pytest.raises(Unreachable) as caught:
        await answer_from(Wire(failure=failure), watcher, meter)
    assert (caught.value.status, meter.is_billable) == (status, may_bill)


async def test_an_answer_that_has_been_read_is_closed_even_if_it_is_never_relayed(watcher):
    transport = Wire(b"{}")
    transport.info = ResponseInfo(529, {})
    answer = await answer_from(transport, watcher, Meter())
    assert (answer.body, answer.is_upstream_fault, transport.is_closed) == (b"{}", True, True)


@pytest.mark.parametrize(
    ("last", "ending", "last_bytes"),
    [
        (wire.finish(), "complete", wire.STOP),
        (wire.error(), "error", wire.error()),
        (BROKE, "cut", b'"api_error"'),
        (SILENT, "cut", b'"timeout_error"'),
    ],
)
async def test_the_relay_keeps_the_last_bytes_back_for_finish(watcher, last, ending, last_bytes):
    answer, written = await answer_from(Wire(wire.start(), last), watcher, Meter()), Written()
    responder, metrics = Responder(written, "req_1"), Metrics(CollectorRegistry())
    tail = await relay(answer, await admitted(watcher), responder, watcher.current, metrics)
    assert (tail.ending, written.body) == (ending, wire.start())
    assert b"set-cookie" not in dict(written[0]["headers"])
    await finish(answer, tail, responder)
    assert last_bytes in written[-1]["body"]
    assert not written[-1].get("more_body")


async def test_a_caller_that_takes_no_bytes_is_abandoned_and_is_not_pinged():
    written = Written()

    async def stuck(message):
        await written(message)
        if message.get("body"):
            await asyncio.Event().wait()

    async def respond():
        responders.append(responder := Responder(stuck, "req_1"))
        responder.idle_s = 0.05
        await responder.begin([], ping_s=0.01)
        await responder.write(b"frame")

    responders = []
    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(respond())
    assert (responders[0].is_abandoned, written.body) == (True, b"frame")


async def test_an_audit_line_is_made_from_the_outcome_alone(watcher):
    record, sent = await admitted(watcher), Sent(429, "req_1", is_stream=False)
    outcome = Outcome(
        record.arrival,
        record.caller,
        record.inspection,
        Attempts(),
        NO_CHARGE,
        sent,
        "refused",
        Refused(429, "rate", "Too fast."),
    )
    expected = {"key": "bot", "address": "10.0.0.7", "model": wire.MODEL, "status": 429}
    assert (expected | {"refusal": "rate", "attempts": 0}).items() <= line_of(outcome).items()


@pytest.mark.parametrize(
    ("mode", "schema", "is_known_at_once"),
    [("observe", {}, False), ("reject", {}, True), ("observe", {"anyOf": [{}] * 20_001}, True)],
)
async def test_only_findings_that_can_refuse_are_waited_for(
    watcher, mode, schema, is_known_at_once
):
    key = replace(verify(await identified(arrival(), watcher)), vetting=Vetting(mode, None, False))
    tools = [{"name": "a b", "input_schema": {"type": "object", **schema}}]
    body, inquiry = json.dumps(wire.request("Hi. " * 2000, tools=tools)).encode(), Inquiry()
    assert inquiry.take(await Inspector().begin(arrival(), body, key, None)) is body
    assert (inquiry.found.model, bool(inquiry.found.findings)) == (wire.MODEL, is_known_at_once)
    inquiry.go_on()
    await asyncio.sleep(0)  # the turn on which the request is written
    assert bool(inquiry.found.findings) == is_known_at_once
    assert (await inquiry.headers())[0][1].startswith(b"invalid-tool-name")
    assert not inquiry.found.is_unchecked


async def test_a_check_that_fails_after_sending_is_logged_without_its_text(caplog):
    async def finish():
        raise ValueError(wire.request("the prompt"))

    inquiry = Inquiry()
    inquiry.take((inquiry.found, b"", finish))
    assert (await inquiry.headers(), inquiry.found.is_unchecked) == ([], True)
    assert "could not be checked" in caplog.text
    assert "'role'" not in caplog.text
