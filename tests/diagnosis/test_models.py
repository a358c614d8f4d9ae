import json
from urllib.parse import urlsplit

from tests.support.commands import run
from tests.support.upstream import error_reply, json_reply

CONFIG = """
[[upstreams]]
base_url = "{url}"
api_key_env = "MADE_UP"
[prices.a-1]
input = {price}
output = 5
[keys.globbed]
sha256 = "{hashes[0]}"
models = ["a-*"]
[keys.aliased]
sha256 = "{hashes[1]}"
models = ["alias", "b-1"]
"""


def test_lock_and_watch(upstream, second_upstream, tmp_path):
    models = {name: {"id": name, "max_tokens": 100} for name in ("a-1", "a-2", "b-1", "unused")}
    aliases = {"alias": "a-1"}

    def serve(received):
        name = urlsplit(received.target).path.removeprefix("/v1/models").strip("/")
        if name:
            found = models.get(aliases.get(name, name))
            return json_reply(found) if found else error_reply(404, "not_found_error")
        is_first = "after_id" not in received.target
        page = list(models.values())[slice(0, 1) if is_first else slice(1, None)]
        return json_reply({"data": page, "has_more": is_first, "last_id": page[-1]["id"]})

    def models_command(*args, price=1):
        text = CONFIG.format(url=upstream.url, price=price, hashes=["a" * 64, "b" * 64])
        (tmp_path / "thinwire.toml").write_text(text)
        return run("models", *args, cwd=tmp_path, env={"MADE_UP": "k"})

    upstream.default, second_upstream.default = serve, lambda _: json_reply({})
    assert "unused" in models_command("list").stdout
    assert models_command("lock").returncode == 0
    lock = json.loads((tmp_path / "thinwire-models.lock").read_text())
    assert list(lock["models"]) == ["a-1", "a-2", "alias", "b-1"]
    quiet = models_command("watch")
    assert (quiet.returncode, quiet.stdout) == (0, "")

    del models["b-1"]
    models["a-2"] |= {"max_tokens": 50, "retires_at": "2099-01-01T00:00:00Z"}
    aliases["alias"] = "unused"
    drifted = models_command("watch", "--json", "--webhook", second_upstream.url, price=2)
    found = {(each["model"], each["kind"], *each["keys"]) for each in json.loads(drifted.stdout)}
    assert found >= {
        ("a-1", "prices", "globbed"),
        ("a-2", "limits", "globbed"),
        ("a-2", "retiring", "globbed"),
        ("alias", "alias", "aliased"),
        ("b-1", "gone", "aliased"),
    }
    assert (drifted.returncode, "b-1: gone" in second_upstream.requests[0].json["text"]) == (
        1,
        True,
    )


def test_the_catalogue_is_listed_without_a_key():
    assert "2027-01-22" in run("models", "list").stdout
