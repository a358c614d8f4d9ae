"""The fixtures, in a user's suite. The real API is a simulator on loopback."""

import os
import subprocess
import sys
from xml.etree import ElementTree

KEY = "sk-ant-api03-madeUpMadeUpMadeUp"
SUITE = """
import os, sys, unittest
import pytest, thinwire

sys.modules["anthropic"] = None  # as if it were not installed
client, real_url = thinwire.Client(), os.environ["ANTHROPIC_BASE_URL"]
IS_CHANGED = "ANTHROPIC_API_KEY" not in os.environ
MODEL = "claude-sonnet-5-5"

def ask(text):
    messages = [{"role": "user", "content": text}]
    try:
        return client.messages.create(model=MODEL, max_tokens=50, messages=messages).text
    except Exception:
        return "Sorry"

@pytest.fixture
def hidden(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")

def test_costs_nothing():
    assert {"thinwire.testing", "thinwire.simulator", "uvicorn"}.isdisjoint(sys.modules)

def test_diverted(hidden, thinwire_simulator, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "own")
    thinwire_simulator.script(529, "Fine", "Spare")
    assert ask("Hi") == "Fine"

def test_restored():
    assert os.environ["ANTHROPIC_BASE_URL"] == real_url
    assert os.environ.get("ANTHROPIC_API_KEY") not in ("own", "simulated", "")

@pytest.mark.thinwire_simulator(strict=True)
class TestStrict:
    def test_ran_out(self):
        ask("Hi")

    def test_unused(self, thinwire_simulator):
        thinwire_simulator.script("Spare")

    def test_own_failure(self):
        assert ask("Hi") == "Fine"

    @pytest.mark.thinwire_simulator(strict=False)
    def test_lenient(self):
        assert "simulated reply" in ask("Hi")

@pytest.mark.thinwire_simulator(strct=True)
def test_misspelt():
    pass

@pytest.mark.thinwire_recording(["Acme"])
def test_unnamed():
    pass

@pytest.fixture
def summary():
    return ask("Early")

@pytest.mark.thinwire_simulator(real_waits=True)
def test_own_fixture(summary, thinwire_simulator):
    assert len(thinwire_simulator.requests) == 1

def test_both(thinwire_simulator, thinwire_recording):
    pass

@pytest.mark.parametrize("text", ["a/b", "a:b"])
def test_replayed(thinwire_recording, text):
    assert ask(text).endswith(text)

def test_changed(thinwire_recording):
    ask(f"Changed: {IS_CHANGED}")

def test_left_over(thinwire_recording):
    IS_CHANGED or ask("Once")

def test_asked_for_late(request):
    request.getfixturevalue("thinwire_recording")
    ask(f"Changed: {IS_CHANGED}")

@pytest.mark.thinwire_recording
class Case(unittest.TestCase):
    def test_missing(self):
        ask("Hi")
        self.assertTrue(IS_CHANGED)
"""


def test_a_suite_is_recorded_and_then_replayed(tmp_path, play):
    def run(*options, **variables):
        command = [sys.executable, "-m", "pytest", "-pthinwire", "--strict-markers", "-l"]
        variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "ANTHROPIC_BASE_URL": api.url}
        command += ["--junitxml=out.xml", *options]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, stdout=subprocess.PIPE
        )
        assert KEY.encode() not in done.stdout
        cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        return {case.get("name"): f"{e.tag}: {e.text}" for case in cases for e in case}

    api = play("anthropic", api_keys=KEY)
    (tmp_path / "test_app.py").write_text(SUITE)
    recording = run("--thinwire-record", ANTHROPIC_API_KEY=KEY)
    files = sorted(path.stem.split("-")[0] for path in tmp_path.glob("recordings/test_app/*.json"))
    changed = ["test_asked_for_late", "test_changed", "test_left_over"]
    assert files == [*changed, "test_replayed", "test_replayed"]

    replay = run()
    assert len(api.requests) == 6
    expected = {
        "test_ran_out": ("failure", "ran out after 0 steps"),
        "test_unused": ("failure", "never used: 'Spare'"),
        "test_own_failure": ("failure", "ran out after 0 steps"),
        "test_misspelt": ("error", "'strct'"),
        "test_unnamed": ("error", "by name"),
        "test_both": ("error", "not both"),
        "test_missing": ("failure", "pytest --thinwire-record test_app.py::Case::test_missing"),
        "test_changed": ("failure", '+ sent     "Changed: True"'),
        "test_asked_for_late": ("error", '+ sent     "Changed: True"'),
        "test_left_over": ("error", "never sent"),
    }
    assert replay.keys() == expected.keys() == recording.keys() | set(changed)
    for name, (kind, words) in expected.items():
        assert replay[name].startswith(kind) and words in replay[name], name
