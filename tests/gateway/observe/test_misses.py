"""The API's refusals that the checker did not foresee."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import wire
from tests.support.commands import eventually
from tests.support.upstream import error_reply, json_reply, stream_reply
from thinwire.gateway.observe.valueless import wording_of

METRIC = "thinwire_unforeseen_refusals_total"
VALUES = ("zebra", "Zoë Zebra", "zebra@example.com", "https://zebra.test/a?b=1", "sk-ant-zebra9")


def refusal(message):
    return error_reply(400, "invalid_request_error", message)


def wordings(gateway):
    ours = (s for s in gateway.samples() if s.name == METRIC and s.labels["key"] == gateway.name)
    return {sample.labels["wording"]: sample.value for sample in ours}


def test_a_miss_is_counted_by_its_wording_and_relayed_as_it_came(gateway, upstream):
    gateway.configure(upstream.url)
    for n, value in enumerate(VALUES):
        reply = refusal(f"messages.{n}.content.0: Unable to download {value} after {n} attempts.")
        upstream.script(reply)
        response = gateway.send(wire.request(surprise=1))
        assert (response.status, response.data) == (400, reply.parts[0])
    upstream.script(stream_reply(wire.error("invalid_request_error", "Output blocked by policy")))
    gateway.send(wire.request(stream=True))
    wording = "messages.*.content.*: Unable to download * after * attempts"
    eventually(lambda: wordings(gateway) == {wording: 5, "Output blocked by policy": 1})
    gateway.shows(f"{gateway.name} {wording} 5 ", "misses")
    files = (gateway.log, gateway.folder / "audit.jsonl", *gateway.folder.glob("thinwire.db*"))
    assert not any(b"zebra" in file.read_bytes().lower() for file in files)


def test_what_is_no_miss_is_not_counted(gateway, upstream):
    gateway.configure(upstream.url, key={"check": "off"}).send()
    gateway.audit()
    assert wordings(gateway) == {}
    gateway.configure(upstream.url, key={"files": True})
    gateway.send(wire.request(messages=[]))
    gateway.get("/v1/files/file_1/content")
    for reply in (
        refusal("Your credit balance is too low to access the API."),
        refusal("You have reached your specified workspace API usage limits."),
        error_reply(400, "another_error"),
        error_reply(404, "invalid_request_error"),
        json_reply(b"<html>", 400),
        json_reply({"error": ["odd"]}, 400),
        refusal("Tool 'credit balance' not found"),
    ):
        upstream.script(reply)
        gateway.send()
    assert eventually(lambda: wordings(gateway)) == {"Tool * not found": 1}


def test_a_key_has_only_so_many_wordings(gateway, upstream):
    gateway.configure(upstream.url)
    words = ("image", "tool", "text", "block", "field", "type", "model", "schema")
    for message in (f"Invalid {one} in {other}" for one in words for other in words):
        upstream.script(refusal(message))
        gateway.send()
    eventually(lambda: sum(wordings(gateway).values()) == 64)
    assert (len(wordings(gateway)), wordings(gateway)["(other wordings)"]) == (51, 14)


@pytest.mark.parametrize(
    ("template", "wording"),
    [
        ("Tool '{}' not found in provided tools", "Tool * not found in provided tools"),
        ("Tool {} not found in provided tools", "Tool * not found in provided tools"),
        ('Unknown skill "it\'s the {} one"', "Unknown skill *"),
        ("Invalid value: send the {} a gift for lunch", "Invalid value: *"),
        ("{}: Extra inputs are not permitted", "*: Extra inputs are not permitted"),
        ("thinking.type must be set. Found: {}", "thinking.type must be set. Found: *"),
        ("File '{}' is password-protected", "File * is password-protected"),
        ("Tool '{}' has a non-string name", "Tool * has a non-string name"),
        ("Duplicate ids: {0}, {0}, {0}. Use one", "Duplicate ids: *. Use one"),
        (
            "tools.7.custom.input_schema.properties.{}.type: Input should be 'object'",
            "tools.*.custom.input_schema.properties.*: Input should be 'object'",
        ),
    ],
)
def test_one_cause_has_one_wording(template, wording):
    assert {wording_of(template.format(value)) for value in (*VALUES, "4111 1111")} == {wording}


@given(st.lists(st.sampled_from(["zq", "messages", "type", "the", "7", *" .:,='\"`([\n"])))
def test_no_arrangement_lets_a_value_through(parts):
    wording = wording_of("".join(parts))
    assert not re.search(r"zq|7|\n", wording)


def test_recorded_refusals_stay_readable_and_distinct(recordings):
    cloud = Path(os.environ["THINWIRE_RECORDINGS"]).with_name("cloud.jsonl.gz")
    more = gzip.decompress(cloud.read_bytes()).splitlines() if cloud.exists() else []
    refused = (each for each in (*recordings, *map(json.loads, more)) if each["status"] == 400)
    bodies = [json.loads(each["response"]) for each in refused]
    causes = {}
    for message in {body.get("error", body)["message"] for body in bodies}:
        wording = wording_of(message)
        assert not re.search(r"toolu_|file_0|claude-|http|\b\d+\b", wording)
        assert len(wording.replace("*", "").split()) >= min(len(message.split()), 30) * 0.6
        cause = re.sub(r"\S*(\d|claude)\S*", "", message.partition(" ")[2])
        assert causes.setdefault(wording, cause) == cause
    assert len(causes) > 20


def test_a_plain_word_that_stands_as_a_value_is_removed():
    assert wording_of("Tool names must be unique: password") == "Tool names must be unique: *"
