"""`doctor` and `trace`, on our gateway and on a real nginx."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

import pytest
import urllib3

from tests.support import wire
from tests.support.commands import free_port, run, running
from tests.support.upstream import DROP, HANG, Reply, stream_reply
from thinwire.simulator import Reply as Scripted

SHIPPED = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
KEY = {"ANTHROPIC_API_KEY": "made-up-key-123"}
TEMP_PATHS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
BUFFERS = {"proxy_buffering off": "proxy_buffering on"}
COMPRESSES = {"gzip off": "gzip on; gzip_types text/event-stream"}
OLD_HTTP = {"proxy_http_version 1.1": "proxy_http_version 1.0"}


@contextmanager
def nginx(folder, upstream_url, changes=None):
    port, address = free_port(), upstream_url.removeprefix("http://")
    site = SHIPPED.replace("127.0.0.1:8484", address).replace("8080", f"127.0.0.1:{port}")
    for old, new in (changes or {}).items():
        site = site.replace(old, new)
    paths = "".join(f"{name}_temp_path {folder};" for name in TEMP_PATHS)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {paths} {site} }}"
    )
    with running("nginx", "-e", "stderr", "-c", folder / "nginx.conf", port=port) as url:
        yield url


def faults(url, port, env=KEY):
    done = run("doctor", url, "--port", port, "--json", env=env)
    found = {verdict["check"] for verdict in json.loads(done.stdout) if verdict["problem"]}
    assert done.returncode == bool(found)
    return found


def test_doctor_passes_our_gateway_alone_and_behind_the_shipped_nginx(gateway, tmp_path):
    port = free_port()
    gateway.configure(f"http://127.0.0.1:{port}", key={"check": "reject"})
    assert not faults(gateway.url, port, {"ANTHROPIC_API_KEY": gateway.secret})
    with nginx(tmp_path, gateway.url) as url:
        assert not faults(url, port, {"ANTHROPIC_API_KEY": gateway.secret})
    refused = run("doctor", gateway.url, "--port", port)
    assert (refused.returncode, "answered 401" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, set()),
        (BUFFERS | OLD_HTTP, {"buffering", "truncation"}),
        (COMPRESSES, {"compression"}),
        (
            {"proxy_buffering off": 'proxy_buffering off; proxy_set_header anthropic-beta ""'},
            {"betas"},
        ),
        ({"proxy_buffering off": "proxy_buffering off; proxy_hide_header retry-after"}, {"errors"}),
    ],
)
def test_doctor_names_what_an_nginx_gets_wrong(tmp_path, change, expected):
    port = free_port()
    with nginx(tmp_path, f"http://127.0.0.1:{port}", change) as url:
        assert faults(url, port) == expected


def test_doctor_names_the_faults_of_a_proxy_that_translates(upstream):
    port = free_port()

    def translate(received):
        body = {name: value for name, value in received.json.items() if name != "probe_field"}
        url = f"http://127.0.0.1:{port}/v1/messages"
        response = urllib3.request("POST", url, json=body, preload_content=False, retries=False)

        def relayed():
            try:
                yield from (chunk.replace(b"event: ping", b": ping") for chunk in response.stream())
            except urllib3.exceptions.ProtocolError:
                return

        return Reply(relayed(), response.status, {"content-type": response.headers["content-type"]})

    upstream.default = translate
    wanted = {"betas", "request fields", "request bytes", "reply headers", "pings", "truncation"}
    assert wanted <= faults(upstream.url, port)


def diagnosis(file, *args):
    done = run("trace", file, "--json", *args, env=KEY)
    codes = [each["code"] for each in json.loads(done.stdout)["diagnosis"]]
    assert done.returncode == bool(codes)
    return codes


@pytest.fixture
def request_file(tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(wire.request()))
    return tmp_path / "request.json"


@pytest.mark.parametrize(
    ("change", "expected"),
    [({}, []), (BUFFERS | COMPRESSES, ["compressed", "buffered"]), (COMPRESSES, ["compressed"])],
)
def test_trace_sees_a_proxy_that_buffers_or_compresses(simulator, request_file, change, expected):
    simulator.script(Scripted(pace_s=0.06))
    with nginx(request_file.parent, simulator.url, change) as url:
        assert diagnosis(request_file, "--base-url", url) == expected


@pytest.mark.parametrize(
    ("end", "expected"), [(DROP, "cut"), (HANG, "stalled"), (wire.error(), "error")]
)
def test_trace_names_how_a_stream_ended(upstream, request_file, end, expected):
    upstream.script(stream_reply(wire.start(), end))
    assert diagnosis(request_file, "--base-url", upstream.url, "--timeout", 1) == [expected]


def test_trace_shows_events_and_masks_the_key(upstream, request_file):
    upstream.script(stream_reply(wire.text_stream(KEY["ANTHROPIC_API_KEY"])))
    shown = run("trace", request_file, "--base-url", upstream.url, "--raw", env=KEY).stdout
    assert KEY["ANTHROPIC_API_KEY"] not in shown
    assert all(words in shown for words in ("> authorization: ***", " ms ", "message_stop", "ok: "))


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (wire.text_stream("a").decode().replace("\n", "\r\n").encode("utf-16"), []),
        (wire.start() + wire.text("a") + wire.finish(), ["out-of-order"]),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n" + wire.start(), ["buffered", "cut"]),
        (gzip.compress(wire.text_stream("a")), ["compressed"]),
    ],
    ids=range(4),
)
def test_trace_reads_a_saved_stream(tmp_path, saved, expected):
    (tmp_path / "stream.txt").write_bytes(saved)
    assert diagnosis(tmp_path / "stream.txt") == expected
