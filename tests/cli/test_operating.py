"""The commands that call the API, run the gateway and look after its keys."""

import csv
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import wire
from tests.support.commands import THINWIRE, run
from tests.support.gateway import HTTP, sha256
from thinwire.gateway.config.file import ConfigError, load_config
from thinwire.simulator import Cut

HASH = f'sha256 = "{"a" * 64}"'


@pytest.mark.parametrize("source", ["argument", "stdin", "file", "piped request"])
def test_ask(thinwire_simulator, tmp_path, source):
    request = json.dumps(wire.request("Hi é"))
    (tmp_path / "r.json").write_text(request, "utf-16")
    args = {"argument": ["Hi é"], "file": [tmp_path / "r.json"]}.get(source, [])
    done = run("ask", *args, stdin="Hi é" if source == "stdin" else request)
    assert (done.returncode, done.stdout) == (0, "This is a simulated reply to: Hi é\n")
    assert "output tokens, $0.000" in done.stderr


def test_ask_fails_on_a_cut_stream_and_without_a_key(thinwire_simulator):
    thinwire_simulator.script(Cut())
    cut, keyless = run("ask", "Hi"), run("ask", "Hi", env={"ANTHROPIC_API_KEY": ""})
    assert (cut.returncode, cut.stdout, "before message_stop" in cut.stderr) == (1, "This\n", True)
    assert (keyless.returncode, "set ANTHROPIC_API_KEY" in keyless.stderr) == (2, True)


def test_serve_with_no_config(thinwire_simulator, tmp_path):
    command = [*THINWIRE, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as gateway:
        try:
            url, _, key = (gateway.stdout.readline().split()[-1] for _ in range(3))
            headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
            assert HTTP.request("GET", f"{url}/v1/models", headers=headers).status == 200
        finally:
            gateway.terminate()
    assert (url.startswith("http://127.0.0.1:"), list(tmp_path.iterdir())) == (True, [])
    assert thinwire_simulator.requests[0].headers["authorization"] == "Bearer simulated"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_keys_are_edited_with_the_files_comments_kept(tmp_path, encoding):
    path, original = tmp_path / "c.toml", f"# Café\r\n[keys.old]  # theirs\r\n{HASH}\r\n"
    path.write_bytes(original.encode(encoding))
    added = run("keys", "add", "a.b", "-c", path, "--model", "x,y", "--usd-per-day", "2.5")
    text = path.read_bytes().decode(encoding)
    assert (text.startswith(original), added.stdout.strip() in text) == (True, False)
    key = load_config(path).keys["a.b"]
    assert (key.sha256, key.models, key.usd_per_day) == (
        sha256(added.stdout.strip()),
        ("x", "y"),
        2.5,
    )


def test_keys_added_at_once_are_all_kept_and_a_bad_one_changes_nothing(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: run("keys", "add", name, cwd=tmp_path), "abc"))
    bad = run("keys", "add", "d", "--batches", "--usd-per-day", "1", cwd=tmp_path)
    assert (bad.returncode, "aren't metered" in bad.stderr) == (2, True)
    run("keys", "revoke", "b", cwd=tmp_path)
    listed = json.loads(run("keys", "list", "--json", cwd=tmp_path).stdout)
    assert {key["key"]: key["state"] for key in listed} == {
        "a": "active",
        "b": "revoked",
        "c": "active",
    }


def test_audit_and_usage(new_gateway, simulator):
    tight = {"models": [wire.MODEL], "allow_ips": ["127.0.0.1"], "usd_per_day": 1}
    others = {
        "loose": {"sha256": "a" * 64},
        "stale": {"sha256": "b" * 64, **tight, "models": ["claude-*"], "expires": "2020-01-01"},
    }
    gateway = new_gateway().configure(simulator.url, name="=SUM(A1)", key=tight, keys=others)
    gateway.send()
    config = ("--config", gateway.config)
    audited = run("keys", "audit", *config, "--json", "--disable")
    assert [(each["key"], each["code"]) for each in json.loads(audited.stdout)] == [
        *(("loose", code) for code in ("no-model-scope", "no-ip-range", "no-budget", "idle")),
        *(("stale", code) for code in ("wildcard", "expired", "idle")),
    ]
    again = run("keys", "audit", *config)
    assert (audited.returncode, again.returncode, again.stdout) == (1, 0, "")

    (row,) = csv.DictReader(
        run("usage", *config, "--csv", "--by", "key,model,day").stdout.splitlines()
    )
    assert (row["key"], row["model"], row["requests"]) == ("'=SUM(A1)", wire.MODEL, "1")
    assert "usd_per_day  [...................." in run("usage", *config).stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            f"[keys.a]\n{HASH}\nusd_per_dya = 1",
            ":3: keys.a.usd_per_dya: unknown setting; did you mean `usd_per_day`",
        ),
        (f'[keys.a]\n{HASH}\nledger = "x"', ":3: keys.a.ledger: unknown setting here"),
        (f'[keys.a]\n{HASH}\nusd_per_day = "$5"', ":3: keys.a.usd_per_day: Expected `float"),
        (f"[keys.a]\n{HASH}\nusd_per_day = nan", ":3: keys.a.usd_per_day"),
        (f'[keys.a]\n{HASH}\nallow_ips = ["10.0.0/8"]', ":3: keys.a.allow_ips"),
        (f'[keys.a]\n{HASH}\nignore = ["empty-txt"]', "Did you mean `empty-text`"),
        ('[keys.a]\nsha256 = "sk-the-secret"', ":2: keys.a.sha256: expected the 64 hex digits"),
        (f"[keys.a]\n{HASH}\n[keys.b]\n{HASH}", "have the same secret"),
        (f"[total]\nusd_per_day = 1\n[keys.a]\n{HASH}\nbatches = true", "aren't metered"),
        ('[[upstreams]]\n[[upstreams]]\nname = "b"\nbase_ur = "x"', ":4: upstreams.1.base_ur"),
        ('[[upstreams]]\napi_key_env = "sk-the-secret"', ":2: upstreams.0.api_key_env"),
        ("[prices.m]\ninput = 1\noutput = 1\nlong_context = {abov_tokens = 1}", "`above_tokens`"),
        ('admin_listen = "0.0.0.0:1"', ":1: admin_listen: off loopback it needs `admin_token_env`"),
        ("\nlisten = \u201c127.0.0.1:1\u201d", ":2: not valid TOML"),
        ("version = 2", ":1: version"),
    ],
    ids=lambda _: "",
)
def test_a_config_error_names_its_line_and_never_a_secret(tmp_path, text, words):
    (tmp_path / "c.toml").write_text(text, "utf-8")
    with pytest.raises(ConfigError) as caught:
        load_config(tmp_path / "c.toml")
    assert words in str(caught.value)
    assert "sk-the-secret" not in str(caught.value)
