"""Our signature is botocore's."""

from urllib.parse import quote

from botocore.credentials import Credentials
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import clouds, wire
from thinwire.platforms.credentials.renewal import Grant
from thinwire.platforms.credentials.sigv4 import signed

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2"
WORDS = st.text(st.characters(codec="utf-8"), min_size=1, max_size=12)
PRINTABLE = st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=20)
NAMES = st.sampled_from(
    ["accept", "anthropic-beta", "anthropic-a", "content-type", "x-amzn-b", "via"]
)


@settings(max_examples=300)
@given(
    method=st.sampled_from(["GET", "POST", "DELETE"]),
    steps=st.lists(WORDS.filter(lambda step: step.strip(".")), min_size=1, max_size=3),
    query=st.lists(st.tuples(WORDS, WORDS | st.just("")), max_size=3),
    headers=st.dictionaries(NAMES, PRINTABLE),
    body=st.binary(),
    secret=PRINTABLE,
    token=st.sampled_from(["", clouds.SESSION]),
)
def test_any_request_is_signed_as_botocore_signs_it(
    method, steps, query, headers, body, secret, token
):
    pairs = "&".join(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in query)
    target = f"/{'/'.join(quote(step, safe=':;') for step in steps)}?{pairs}".removesuffix("?")
    grant = Grant(token, key_id="AKID", secret=secret)
    sent = signed(
        method, target, {**headers, "host": "h.example"}, body, grant, "eu-west-1", "bedrock"
    )
    url, credentials = f"https://h.example{target}", Credentials("AKID", secret, token)
    right = clouds.botocores_signature(method, url, sent, body, credentials)
    assert sent["authorization"].endswith(f"Signature={right}")
    assert ("x-amz-security-token" in sent["authorization"]) == bool(token)


def test_c3_an_id_is_one_segment_and_is_signed_as_it_is_sent(connect, upstream):
    upstream.default = clouds.answering
    client = connect(f"{upstream.url}/a prefix", "bedrock")
    for model in ("claude-haiku-4-5", ARN, "../../x?y#z"):
        client.messages.create(**wire.request(model=model))
    assert [each.target.removeprefix("/a%20prefix/model/") for each in upstream.requests] == [
        "us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke",
        f"{ARN.replace('/', '%2F')}/invoke",
        "..%2F..%2Fx%3Fy%23z/invoke",
    ]
    assert all(map(clouds.is_well_signed, upstream.requests))


def test_c4_what_a_proxy_may_change_is_not_signed(connect, upstream):
    upstream.default = clouds.answering
    theirs = dict.fromkeys(["x-forwarded-for", "via", "traceparent", "x-amzn-trace-id"], "1")
    connect(upstream, "bedrock", default_headers=theirs).messages.create(**wire.request())
    (sent,) = upstream.requests
    for name in theirs:
        sent.headers.replace_header(name, "1, 10.0.0.1")
    assert clouds.is_well_signed(sent)


def test_a_large_body_is_signed_too(connect, upstream):
    upstream.default = clouds.answering
    connect(upstream, "bedrock").messages.create(**wire.request("word " * 300_000))
    assert clouds.is_well_signed(upstream.requests[0])
