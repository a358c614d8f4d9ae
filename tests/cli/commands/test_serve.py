import subprocess

import pytest

from tests.support.commands import THINWIRE
from tests.support.gateway import HTTP
from thinwire.gateway.config.file import ConfigError, load_config

HASH = f'sha256 = "{"a" * 64}"'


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
