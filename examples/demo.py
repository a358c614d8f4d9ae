"""What `make run` runs: a gateway in front of the simulator, and a few minutes of traffic."""

import hashlib
import json
import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tomlkit
from demo_traffic import SERVICES, SETTINGS, Requests, fault_for

from thinwire import APIError, Client
from thinwire.simulator import Simulator

TRAFFIC_S = 240
REQUEST = {
    "model": "claude-sonnet-5-5",
    "max_tokens": 200,
    "messages": [{"role": "user", "content": "Hello, thinwire!"}],
}


def first_free_port(preferred: int) -> int:
    """The gateway takes this port and the next. Zero lets it pick any two."""
    try:
        for port in (preferred, preferred + 1):
            socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return preferred


def write_config(path: Path, upstream: str) -> dict[str, str]:
    """Gives each key's secret."""
    keys = {name: settings for name, (_, settings) in SERVICES.items()}
    keys |= {"you": {}, "old-prototype": {"expires": datetime.now(UTC) - timedelta(3)}}
    made, port = {name: f"demo-{secrets.token_hex(16)}" for name in keys}, first_free_port(8484)
    config = {
        "listen": f"127.0.0.1:{port}",
        "admin_listen": f"127.0.0.1:{port and port + 1}",
        "upstreams": [{"name": "simulator", "base_url": upstream, "api_key_env": "DEMO_KEY"}],
        **SETTINGS,
        "keys": {
            name: {"sha256": hashlib.sha256(made[name].encode()).hexdigest(), **settings}
            for name, settings in keys.items()
        },
    }
    path.write_text(tomlkit.dumps(config), "utf-8")
    return made


def show_one_request(client: Client) -> None:
    with client.messages.stream(**REQUEST) as stream:
        for text in stream.text_stream:
            print(text, end="", flush=True)
        message = stream.get_final_message()
    usage = message.usage
    print(
        f"\n{usage.input_tokens} input tokens, {usage.output_tokens} output tokens, {message.cost}"
    )


def send_next(client: Client, requests: Requests) -> None:
    request = next(requests)
    with suppress(APIError):  # the console shows these
        if request.pop("stream", False):
            client.messages.stream(**request).get_final_message()
        else:
            client.messages.create(**request)


def run(stack: ExitStack) -> None:
    simulator = stack.enter_context(Simulator(respond=fault_for).serve())
    config = Path(stack.enter_context(tempfile.TemporaryDirectory()), "thinwire.toml")
    keys = write_config(config, simulator.url)
    serve = [sys.executable, "-m", "thinwire", "serve", "--config", str(config)]
    environment = os.environ | {"DEMO_KEY": "simulated"}
    gateway = subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=environment)
    stack.enter_context(gateway)
    stack.callback(gateway.terminate)
    url, console = (gateway.stdout.readline().split()[-1] for _ in range(2))

    def client_of(name: str) -> Client:
        return Client(base_url=url, api_key=keys[name], proxy="", max_retries=0, check="off")

    show_one_request(client_of("you"))
    services = [(client_of(name), requests()) for name, (requests, _) in SERVICES.items()]
    for service in services * 8:
        send_next(*service)
    print(f"\nConsole   {console}\nBase URL  {url}\nKey       {keys['you']}\n")
    headers = (f"x-api-key: {keys['you']}", "anthropic-version: 2026-10-21")
    options = " ".join(f"-H '{h}'" for h in (*headers, "content-type: application/json"))
    print(f"curl {url}/v1/messages {options} -d '{json.dumps(REQUEST)}'")
    print(f"\nSix made-up services send traffic for {TRAFFIC_S // 60} minutes. Open the console,")
    print(f"or run: {Path(sys.executable).with_name('thinwire')} savings --admin-url {console}")
    print("\nServing. Press Ctrl-C to stop.", flush=True)
    end_s = time.monotonic() + TRAFFIC_S
    while time.monotonic() < end_s and gateway.poll() is None:
        send_next(*random.choice(services))
        time.sleep(random.uniform(0.1, 0.7))
    gateway.wait()


def main() -> None:
    clouds = ("ANTHROPIC_", "AWS_", "GOOGLE_", "AZURE_")
    for name in [name for name in os.environ if name.startswith(clouds)]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        run(stack)


if __name__ == "__main__":
    main()
