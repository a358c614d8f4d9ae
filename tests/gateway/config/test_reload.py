"""A running gateway follows its config file."""

import threading

import pytest

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.gateway import sha256
from tests.support.upstream import json_reply, stream_reply


@pytest.fixture(autouse=True)
def answers(upstream):
    upstream.default = lambda _: json_reply(wire.message())


def test_changes_are_picked_up_without_dropping_a_stream(gateway, upstream):
    go_on = threading.Event()
    upstream.script(stream_reply(wire.start(), go_on, wire.finish()))
    stream = gateway.configure(upstream.url).open_stream()
    secret = run("keys", "add", "newcomer", "--config", gateway.config).stdout.strip()
    assert gateway.send(headers={"x-api-key": secret}).status == 200
    run("keys", "revoke", gateway.name, "--config", gateway.config)
    eventually(lambda: gateway.send().status == 401)

    gateway.config.write_text("listn = 1\n")
    eventually(lambda: "did you mean `listen`" in gateway.log.read_text())
    assert gateway.send(headers={"x-api-key": secret}).status == 200
    go_on.set()
    assert stream.read().endswith(wire.STOP)


def save(gateway, text):
    draft = gateway.config.with_suffix(".new")
    draft.write_bytes(text.encode("latin-1"))
    draft.replace(gateway.config)


UNSET = '[[upstreams]]\nname = "new"\napi_key_env = "NOT_SET"\n'
BREAKS = {
    UNSET: "NOT_SET",
    '[alerts]\nwebhook_env = "NOT_SET"\n': "NOT_SET",
    "[budgets]\nwait = 1\n": "wait_s",
    "[total\nusd_per_day = 1\n": "not valid TOML",
    '[keys.typo]\nsha256 = "short"\n': "64 hex digits",
    f'[keys.twin]\nsha256 = "{sha256("stays")}"\n': "the same secret",
    "# caf\xe9\n": "not UTF-8",
}
HASH = f'sha256 = "{sha256("goes")}"\n'
REVOCATIONS = [
    f"[keys.goes]\n{HASH}disabled = true\n",
    f"[keys.goes]\n{HASH}expires = 2020-01-01\n",
    f'[keys.goes]\nsha256 = "{sha256("another")}"\n',
    f"# [keys.goes]\n# {HASH}",
    "",
    f"[keys.goes]\n{HASH}disabled = True\n",
    f"[keys.goes]\n{HASH}disable = true\n",
    f"[keys.goes]\n{HASH}disabled true\n",
    f"[key.goes]\n{HASH}disabled = true\n",
    f"[keys.goes\n{HASH}disabled = true\n",
    f"[keys.goes]\n{HASH}disabled = false\ndisabled = true\n",
    f"[keys.goes]\n{HASH}expires = 2020-01-01\nmodls = []\n",
    f"[keys.goes]\n{HASH}[keys.goes]\ndisabled = true\n",
]


@pytest.mark.parametrize("other_change", BREAKS)
def test_a_key_is_revoked_whatever_else_the_same_save_breaks(gateway, upstream, other_change):
    sound = gateway.configure(upstream.url, secret="stays").config.read_text()

    def statuses(text):
        save(gateway, text)
        gateway.send(headers={"x-api-key": "unknown"})  # which makes it look at the file
        return [gateway.send(headers={"x-api-key": key}).status for key in ("goes", "stays")]

    for revocation in REVOCATIONS:
        assert statuses(f"{sound}[keys.goes]\n{HASH}") == [200, 200]
        assert gateway.metric("thinwire_config_broken") == 0
        assert statuses(sound + other_change + revocation) == [401, 200], revocation
    assert statuses(f"{sound}{other_change}[keys.goes]\n{HASH}")[1] == 200
    assert gateway.metric("thinwire_config_broken") == 1
    assert BREAKS[other_change] in gateway.log.read_text().splitlines()[-1]
    assert BREAKS[other_change].replace("`", "") in gateway.console()


def test_a_mistake_in_a_keys_own_table_leaves_it_as_it_was(gateway, upstream):
    sound = gateway.configure(upstream.url, key={"models": [wire.MODEL]}).config.read_text()
    gateway.send()
    save(gateway, sound.replace("models", "modles"))
    eventually(lambda: gateway.metric("thinwire_config_broken"))
    assert [gateway.send(wire.request(model=m)).status for m in (wire.MODEL, "other")] == [200, 403]


@pytest.mark.parametrize("other_change", [UNSET, "# caf\xe9\n", "[total\nusd_per_day = 1\n"])
def test_the_command_revokes_in_a_broken_file_and_says_what_is_not_in_force(
    gateway, upstream, other_change
):
    gateway.configure(upstream.url).send()
    save(gateway, gateway.config.read_text() + other_change)
    revoked = run("keys", "revoke", gateway.name, "--config", gateway.config)
    assert (revoked.returncode, BREAKS[other_change] in revoked.stderr) == (0, True)
    eventually(lambda: gateway.send().status == 401)


def test_a_faulty_file_can_narrow_a_key_but_never_widen_it(gateway, upstream):
    key = {"models": [wire.MODEL, "other"], "disabled": False, "usd_per_day": 5}
    sound = gateway.configure(upstream.url, key=key).config.read_text()
    gateway.send()
    narrowed = sound.replace(', "other"', "").replace("= 5", "= 2") + "oops"
    for text in (narrowed, sound + "oops", sound.replace("models =", "[total]\nmodels =")):
        save(gateway, text)
        gateway.send(headers={"x-api-key": "unknown"})
        own = gateway.get("/thinwire/me").json()
        assert (own["models"], own["budgets"][0]["limit"]) == ([wire.MODEL], 2)


def test_a_change_that_takes_a_restart_is_reported(gateway, upstream):
    gateway.configure(upstream.url, otel=True).send()
    assert "otel has changed, which takes a restart" in gateway.console()
