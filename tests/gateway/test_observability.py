"""The audit log, the metrics, spans and the status page."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import CollectorRegistry

from tests.support import wire
from tests.support.browser import chromium
from tests.support.commands import eventually, run
from tests.support.conversations import assistant, call, chat, image, result, text, user
from tests.support.gateway import HTTP, UPSTREAM_KEY
from tests.support.upstream import json_reply, stream_reply
from thinwire import Client
from thinwire.telemetry import observer

LATENCY = "anthropic_sse_event_latency_seconds_count"
PARENT = f"00-{'ab' * 16}-{'cd' * 8}-01"


def test_the_audit_log_has_every_request_and_no_prompt_or_secret(gateway, simulator):
    gateway.configure(simulator.url, key={"models": [wire.MODEL]})
    served = gateway.send(wire.request("my private words", stream=True, surprise=1))
    gateway.send(wire.request(model="my private words"))
    gateway.send(headers={"x-api-key": "a-wrong-secret"})
    first, second = gateway.audit(2)
    assert (first["request_id"], first["findings"]) == (
        served.headers["request-id"],
        ["unknown-field"],
    )
    assert (first["address"], first["model"], first["status"]) == ("127.0.0.1", wire.MODEL, 200)
    assert first["usd"] > 0
    assert 0 < first["first_token_ms"] <= first["duration_ms"]
    assert (second["ending"], second["refusal"], second["status"]) == ("refused", "model", 403)
    written = (gateway.folder / "audit.jsonl").read_text() + gateway.log.read_text()
    for private in ("my private words", gateway.secret, UPSTREAM_KEY, "a-wrong-secret"):
        assert private not in written + str(gateway.samples())


def test_a_capture_is_redacted_by_structure_and_can_be_checked(new_gateway, simulator):
    private = ["ann@example.com", "+44 20 7946 0958", "(555) 010-2345", "4111 1111 1111 1111"]
    private.append("sk-ant-api03-abcdefghij")
    key = {"capture": True, "redact_paths": ["system", "messages.*.content.*.input.name"]}
    gateway = new_gateway().configure(simulator.url, key=key)
    words = text(f'Order 1234567890123 "of"\n{" and ".join(private)} {gateway.secret}')
    used = call(input={"name": "Annika", "card": 4111111111111111})
    history = chat(user(words, image()), assistant(used), user(result()), system=[text("Hidden")])
    gateway.send(history | {"stream": True})
    gateway.send(wire.request(""))
    line, _ = gateway.audit(2)
    for value in (*private, gateway.secret, "Annika", "4111111111111111", "Hidden"):
        assert value not in json.dumps(line)
    assert line["request"]["messages"][0]["content"][0]["text"].startswith(
        'Order 1234567890123 "of"'
    )
    assert line["response"]["content"][0]["text"].endswith("42")
    findings = json.loads(run("check", gateway.folder / "audit.jsonl", "--json").stdout)
    assert [(finding["line"], finding["code"]) for finding in findings] == [(2, "empty-content")]


def test_the_log_survives_rotation_and_a_full_disk(new_gateway, simulator):
    gateway = new_gateway().configure(simulator.url)
    path = gateway.folder / "audit.jsonl"
    gateway.send()
    gateway.audit()
    path.rename(path.with_suffix(".1"))
    path.symlink_to("/dev/full")
    assert [gateway.send().status for _ in range(3)] == [200] * 3
    eventually(lambda: gateway.metric("thinwire_audit_dropped_total") == 3)
    path.unlink()
    gateway.send()
    assert len(gateway.audit()) == 1


def test_metrics_are_right_across_workers_and_equal_the_ledger(new_gateway, ledger_url, upstream):
    quota = {"anthropic-ratelimit-tokens-remaining": "7000"}
    upstream.default = lambda _: stream_reply(wire.text_stream(*"abc"), headers=quota)
    gateway = new_gateway("--workers", "2", ledger=ledger_url).configure(upstream.url)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: gateway.send(headers={"connection": "close"}), range(200)))
    eventually(lambda: gateway.metric("thinwire_requests_total", ending="complete") == 200)
    report, model = gateway.usage(), {"model": wire.MODEL}
    assert gateway.metric("anthropic_token_input_total", **model) == report["input_tokens"] == 2000
    assert (
        gateway.metric("anthropic_token_output_total", **model) == report["output_tokens"] == 1000
    )
    assert gateway.metric("thinwire_cost_usd_total") == pytest.approx(report["usd"])
    assert gateway.metric("anthropic_rate_limit_remaining", **model) == 7000
    assert gateway.metric(LATENCY, event_type="content_block_delta", **model) == 600
    assert gateway.metric("thinwire_time_to_first_token_seconds_count") == 200
    assert gateway.metric("thinwire_open_streams") == 0


def test_a_caller_cannot_mint_labels(gateway, upstream):
    upstream.default = lambda r: stream_reply(
        wire.start(model=r.json["model"]), wire.frame(r.json["model"]), wire.finish()
    )
    gateway.configure(upstream.url)
    for number in range(5):
        gateway.send(wire.request(model=f"minted-{number}"))
    assert "minted" not in str(gateway.samples())


def test_a_change_in_who_answers_is_noticed(gateway, upstream):
    upstream.script(*(json_reply(wire.message(model=f"claude-haiku-4-5-{n}")) for n in (1, 1, 2)))
    gateway.configure(upstream.url)
    for _ in range(3):
        gateway.send(wire.request(model="claude-haiku-4-5"))
    eventually(
        lambda: gateway.metric("thinwire_model_changes_total", model="claude-haiku-4-5") == 1
    )


def test_a_client_feeds_the_same_metrics_and_spans(simulator):
    registry, spans, provider = CollectorRegistry(), InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    watching = observer(tracing=True, registry=registry)
    client = Client(base_url=simulator.url, api_key="k", observer=watching)
    simulator.script("a b c")
    with client.messages.stream(**wire.request()) as stream:
        usage = stream.get_final_message().usage
    value, model = registry.get_sample_value, {"model": wire.MODEL}
    assert value("anthropic_token_output_total", model) == usage.output_tokens
    assert value(LATENCY, model | {"event_type": "content_block_delta"}) == 3
    span = next(s for s in spans.get_finished_spans() if s.instrumentation_scope.name == "thinwire")
    assert (span.name, span.attributes["gen_ai.usage.input_tokens"]) == (
        f"chat {wire.MODEL}",
        usage.input_tokens,
    )
    assert f"{span.context.span_id:016x}" in simulator.requests[0].headers["traceparent"]


def test_the_gateways_span_carries_the_trace_on(new_gateway, simulator):
    gateway = new_gateway(otel=True, env={"OTEL_PYTHON_TRACER_PROVIDER": "sdk_tracer_provider"})
    gateway.configure(simulator.url).send(headers={"traceparent": PARENT})
    (carried,) = simulator.requests[0].headers.getlist("traceparent")
    assert carried.startswith(PARENT[:36])
    assert carried != PARENT


def test_the_admin_port_takes_its_token_or_only_loopback_names(new_gateway, gateway, upstream):
    open_url = gateway.configure(upstream.url).admin_url
    assert HTTP.request("GET", open_url, headers={"host": "example.com"}).status == 403
    guarded = new_gateway(admin_token_env="TOKEN", env={"TOKEN": "t0ken"}).configure(upstream.url)
    offers = [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer t0ken"}]
    offers.append(urllib3.make_headers(basic_auth="any:t0ken"))
    statuses = [HTTP.request("GET", guarded.admin_url, headers=offer).status for offer in offers]
    assert statuses == [401, 401, 200, 200]


def test_the_status_page_in_a_browser(new_gateway, simulator, tmp_path):
    name = "<script>document.title='x'</script>"
    gateway = new_gateway().configure(simulator.url, name=name, key={"usd_per_day": 0.01})
    gateway.send(wire.request(surprise=1))
    gateway.send(wire.request(max_tokens=100_000))
    page = chromium(tmp_path, "--dump-dom", gateway.admin_url)
    for shown in (
        "<title>thinwire status",
        "&lt;script&gt;",
        "of $0.01",
        "unknown-field",
        ">budget<",
    ):
        assert shown in page
    assert page.count("<rect") == 3
    assert not re.search(r"<script|(src|href)=\"(?!data:)", page)
