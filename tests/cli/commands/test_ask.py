import json

import pytest

from tests.support import wire
from tests.support.commands import run
from thinwire.simulator import Cut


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


@pytest.mark.parametrize("name", ["r.jsonl", "r.json"])
def test_ask_points_a_file_of_requests_to_run(thinwire_simulator, save, name):
    path = save(name, wire.request(), wire.request())
    done = run("ask", path)
    assert (done.returncode, thinwire_simulator.requests) == (2, [])
    assert f"thinwire run {path}" in done.stderr
