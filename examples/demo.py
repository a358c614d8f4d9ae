"""What `make run` runs: a gateway in front of the simulator, and one request through it."""

import json
import os
import signal
import socket
import subprocess
import sys

from thinwire import Client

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


def show_one_request(url: str, key: str) -> None:
    client = Client(base_url=url, api_key=key, proxy="")
    with client.messages.stream(**REQUEST) as stream:
        for text in stream.text_stream:
            print(text, end="", flush=True)
        message = stream.get_final_message()
    usage = message.usage
    print(
        f"\n{usage.input_tokens} input tokens, {usage.output_tokens} output tokens, {message.cost}"
    )


def main() -> None:
    clouds = ("ANTHROPIC_", "AWS_", "GOOGLE_", "AZURE_")
    for name in [name for name in os.environ if name.startswith(clouds)]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    serve = ["thinwire", "serve", "--simulate", "--port", str(first_free_port(8484))]
    with subprocess.Popen(
        [sys.executable, "-m", *serve], stdout=subprocess.PIPE, text=True
    ) as gateway:
        try:
            url, status_page, key = (gateway.stdout.readline().split()[-1] for _ in range(3))
            show_one_request(url, key)
            print(f"\nBase URL     {url}\nKey          {key}\nStatus page  {status_page}\n")
            headers = (f"x-api-key: {key}", "anthropic-version: 2026-10-21")
            options = " ".join(f"-H '{h}'" for h in (*headers, "content-type: application/json"))
            print(f"curl {url}/v1/messages {options} -d '{json.dumps(REQUEST)}'")
            print("\nServing. Press Ctrl-C to stop.", flush=True)
            gateway.wait()
        except KeyboardInterrupt:
            pass
        finally:
            gateway.terminate()


if __name__ == "__main__":
    main()
