import json

from tests.support.commands import run


def test_migrate_request_gives_a_request_that_checks(save):
    source = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}], "seed": 1}
    done = run("migrate", "request", save("openai.json", source), "--model", "claude-opus-5")
    assert (json.loads(done.stdout)["model"], "dropped `seed`" in done.stderr) == (
        "claude-opus-5",
        True,
    )
    assert run("check", "-", stdin=done.stdout).returncode == 0
