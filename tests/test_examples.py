import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import urllib3

from tests.support.commands import eventually
from thinwire.http.serving import serve_in_thread
from thinwire.simulator import Cut

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_support_bot(thinwire_simulator, capsys):
    runpy.run_path(EXAMPLES / "support_bot.py")
    assert "shipped\ndone after 2 turns" in capsys.readouterr().out


def test_cached_retrieval(thinwire_simulator, capsys):
    runpy.run_path(EXAMPLES / "cached_retrieval.py")
    assert re.search(r"wrote (\d\d+), read 0.*wrote 0, read \1", capsys.readouterr().out, re.DOTALL)


def test_chat_endpoint(thinwire_simulator):
    hello = {"messages": [{"role": "user", "content": "Hi"}]}
    thinwire_simulator.script("Hello", Cut())
    with serve_in_thread(runpy.run_path(EXAMPLES / "chat_endpoint.py")["app"]) as url:
        bodies = (hello, hello, {"messages": []}, hello | {"extra_headers": {"a": "b"}}, [])
        whole, cut, *bad = (urllib3.request("POST", f"{url}/v1/chat", json=body) for body in bodies)
    assert whole.data == b'event: text\ndata: "Hello"\n\nevent: done\ndata: "end_turn"\n\n'
    assert cut.data.endswith(b'event: error\ndata: "IncompleteStreamError"\n\n')
    assert [response.status for response in bad] == [400] * 3
    assert bad[0].json()["detail"]["findings"][0]["code"] == "message-count"


def test_overload(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "thinwire",
        "-c",
        os.devnull,
        "--rootdir=.",
        EXAMPLES / "test_overload.py",
    ]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.run(command, cwd=tmp_path, env=environment, check=False).returncode == 0


def test_the_demo_prints_a_curl_line_that_works():
    command = [sys.executable, EXAMPLES / "demo.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = list(iter(demo.stdout.readline, "Serving. Press Ctrl-C to stop.\n"))
            _, url, *options, body = shlex.split(next(x for x in lines if x.startswith("curl")))
            headers = dict(option.split(": ") for option in options if ": " in option)
            assert urllib3.request("POST", url, body=body, headers=headers).status == 200
            console = next(line for line in lines if line.startswith("Console")).split()[-1]
            for page, words in (("savings", b"system.0"), ("findings", b"classifier")):
                url = f"{console}/{page}"
                eventually(lambda u=url, w=words: w in urllib3.request("GET", u).data, pause_s=0.1)
        finally:
            demo.terminate()
    assert re.search(r"simulated reply.*\n\d+ input tokens, \d+ output tokens, \$", "".join(lines))
