"""Touches each data file of an installed `thinwire[all]`: prices, SQL, templates and Lua."""

import subprocess
import sys
from importlib.resources import files

import urllib3

from thinwire.integrations.langchain import ChatThinwire
from thinwire.ledger import open_ledger
from thinwire.telemetry import observer

assert files("thinwire").joinpath("py.typed").is_file()
open_ledger("redis://127.0.0.1:1/0")  # reads the scripts, and does not connect
command = [sys.executable, "-m", "thinwire", "serve", "--simulate", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as gateway:
    try:
        url, console, key = (gateway.stdout.readline().split()[-1] for _ in range(3))
        options = {"observer": observer(tracing=True), "proxy": ""}
        model = ChatThinwire(
            model="claude-opus-5", base_url=url, api_key=key, client_options=options
        )
        assert "simulated" in model.invoke("Hello").text
        assert b"$0.000" in urllib3.request("GET", console).data
    finally:
        gateway.terminate()
