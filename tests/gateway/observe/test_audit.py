"""The audit log."""

import json

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.conversations import assistant, call, chat, image, result, text, user
from tests.support.gateway import UPSTREAM_KEY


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
