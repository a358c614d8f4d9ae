"""Made-up accounts on each platform, and the clouds' formats, written without thinwire."""

import base64
import json
import struct
import time
import zlib

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support import wire
from tests.support.upstream import Reply, json_reply

KEY_ID, SECRET, SESSION = "AKIDMADEUP", "simulated", "made-up/session+token="
AWS_ENVIRONMENT = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
_AWS = {
    "aws_access_key": KEY_ID,
    "aws_secret_key": SECRET,
    "aws_session_token": SESSION,
    "aws_region": "us-east-1",
}
_GOOGLE_PATH = "/v1/projects/my-project/locations/global/workspaces/wrkspc_1/invoke"
_CLIENTS = {
    "anthropic": ("Anthropic", "", {"api_key": "test-key"}),
    "bedrock": ("AnthropicBedrock", "", _AWS),
    "bedrock-mantle": ("AnthropicBedrockMantle", "/anthropic", _AWS),
    "anthropic-aws": ("AnthropicAWS", "", _AWS | {"workspace_id": "wrkspc_1"}),
    "vertex": (
        "AnthropicVertex",
        "/v1",
        {"region": "global", "project_id": "my-project", "access_token": "test-key"},
    ),
    "anthropic-google": (
        "AnthropicGoogleCloud",
        _GOOGLE_PATH,
        {"token_provider": lambda: "test-key"},
    ),
    "foundry": ("AnthropicFoundry", "/anthropic", {"api_key": "test-key"}),
}
_KEYED = {"api_key_env": "UPSTREAM_KEY"}
_UPSTREAMS = {
    "anthropic": _KEYED,
    "bedrock": {"region": "us-east-1"},
    "bedrock-mantle": {"region": "us-east-1"},
    "anthropic-aws": {"region": "us-east-1", "workspace_id": "wrkspc_1"},
    "vertex": {"region": "global", "project": "my-project", **_KEYED},
    "anthropic-google": {"project": "my-project", "workspace_id": "wrkspc_1", **_KEYED},
    "foundry": _KEYED,
}
CLOUDS = list(_CLIENTS)[1:]


def client_of(platform, url):
    """The name of its client, ours or the official SDK's, and options that either takes."""
    name, path, options = _CLIENTS[platform]
    return name, {"base_url": url and url + path, **options}


def upstream_on(platform, server, **settings):
    """An `[[upstreams]]` table. Its name is new, so that no breaker of an earlier test has it."""
    name = f"{platform}-{time.monotonic_ns():x}"
    table = {"name": name, "platform": platform, "base_url": getattr(server, "url", server)}
    return {k: v for k, v in (table | _UPSTREAMS[platform] | settings).items() if v is not None}


def frame(payload, **headers):
    pairs = [
        (f":{name.replace('_', '-')}".encode(), value.encode()) for name, value in headers.items()
    ]
    return raw_frame(
        b"".join(bytes([len(n)]) + n + b"\7" + struct.pack(">H", len(v)) + v for n, v in pairs),
        payload,
    )


def raw_frame(head, payload):
    lengths = struct.pack(">II", len(head) + len(payload) + 16, len(head))
    start = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + payload
    return start + struct.pack(">I", zlib.crc32(start))


def chunk(data):
    payload = json.dumps({"bytes": base64.b64encode(data).decode(), "p": "abc"}).encode()
    return frame(payload, event_type="chunk", content_type="application/json", message_type="event")


def chunks(*events):
    """Server-sent events as Bedrock sends them."""
    lines = b"".join(events).split(b"\n")
    return b"".join(chunk(line[6:]) for line in lines if line.startswith(b"data: "))


def exception(kind, message="Slow down."):
    return frame(
        json.dumps({"message": message}).encode(), exception_type=kind, message_type="exception"
    )


def binary_reply(*parts):
    return Reply(parts, 200, {"content-type": "application/vnd.amazon.eventstream"})


def aws_error(status, kind, message):
    headers = {"x-amzn-errortype": f"{kind}:http://internal.example/", "x-amzn-requestid": "aws-1"}
    return json_reply({"message": message}, status, headers)


def botocores_signature(method, url, headers, body, credentials=None):
    """What botocore makes of a request, for the headers and the time that its signature names."""
    credential, names, _ = (part.split("=")[1] for part in headers["authorization"].split(", "))
    _, _, region, service, _ = credential.split("/")
    signer = SigV4Auth(credentials or Credentials(KEY_ID, SECRET), service, region)
    request = AWSRequest(method, url, {name: headers[name] for name in names.split(";")}, body)
    request.context["timestamp"] = headers["x-amz-date"]
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return signer.signature(text, request)


def is_well_signed(received):
    url = f"http://{received.headers['host']}{received.target}"
    right = botocores_signature(received.method, url, received.headers, received.body)
    return received.headers["authorization"].endswith(f"Signature={right}")


def answering(received):
    """A success, in the form that the path and the body ask for."""
    if received.target.endswith("/count-tokens"):
        return json_reply({"inputTokens": 7})
    if "count" in received.target:
        return json_reply({"input_tokens": 7})
    if received.target.endswith("-stream"):
        return binary_reply(chunks(wire.text_stream("Hi")))
    if received.json.get("stream"):
        return Reply([wire.text_stream("Hi")], 200, {"content-type": "text/event-stream"})
    return json_reply(wire.message(model=received.json.get("model", wire.MODEL)))
