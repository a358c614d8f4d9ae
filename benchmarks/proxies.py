"""Each proxy under test, with one worker and the settings that its own docs advise for speed."""

import hashlib
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

from benchmarks.harness import PEERS, ROOT, Server, ports, serving
from benchmarks.workloads import MODEL


@dataclass
class Proxy:
    server: Server
    headers: list[dict[str, str]]
    """One set for each key."""
    redis: Server | None = None
    lanes: dict = field(default_factory=dict)
    """How far each workload's callers have got."""

    @property
    def admin_url(self) -> str:
        """thinwire's is on the next port."""
        host, _, port = self.server.url.rpartition(":")
        return f"{host}:{int(port) + 1}"


def headers_for(key: str, **more: str) -> dict[str, str]:
    usual = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
    return {"x-api-key": key, **usual, **more}


@contextmanager
def proxy(name: str, upstream: str, **options) -> Iterator[Proxy]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis, options = None, VARIANTS.get(name, {}) | options
        if name == "thinwire, Redis":
            port = next(ports)
            redis = stack.enter_context(
                serving(port, "redis-server", "--port", port, "--appendonly", "yes", cwd=folder)
            )
            options["ledger"] = f"redis://127.0.0.1:{port}/0"
        port, prepare = next(ports), PREPARE[name.partition(",")[0]]
        command, headers = prepare(folder, port, upstream, **options)
        yield Proxy(stack.enter_context(serving(port, *command, cwd=folder)), headers, redis)


def _thinwire(
    folder: Path,
    port: int,
    upstream: str,
    keys=1000,
    teams=30,
    ledger="sqlite:///ledger.db",
    workers=1,
    account=(),
):
    terms = {"models": [MODEL], "usd_per_day": 1_000_000, "check": "observe"}
    secrets = [f"secret-{number}" for number in range(keys)]
    config = {
        "listen": f"127.0.0.1:{port}",
        "admin_listen": f"127.0.0.1:{next(ports)}",
        "ledger": ledger,
        "audit_log": "audit.jsonl",
        "upstreams": [{"base_url": upstream, "api_key_env": "BENCH_KEY", **dict(account)}],
    }
    tables = [f"[teams.t{n}]\nusd_per_month = 1e6\n" for n in range(teams)]
    lines = tomlkit.dumps(terms)
    for n, secret in enumerate(secrets):
        digest = hashlib.sha256(secret.encode()).hexdigest()
        team = f'team = "t{n % teams}"\n' if teams else ""
        tables.append(f'[keys.k{n}]\nsha256 = "{digest}"\n{lines}{team}')
    (folder / "thinwire.toml").write_text(tomlkit.dumps(config) + "".join(tables))
    command = [sys.executable, "-m", "thinwire", "serve", "--workers", workers]
    return command, list(map(headers_for, secrets))


def _relay(folder: Path, port: int, upstream: str):
    return [sys.executable, "-m", "benchmarks.relay", port, upstream], [headers_for("bench")]


def _nginx(folder: Path, port: int, upstream: str):
    site = (ROOT / "deploy/nginx.conf").read_text().replace("8080", f"127.0.0.1:{port}")
    site = site.replace("127.0.0.1:8484", upstream.removeprefix("http://"))
    paths = "".join(
        f"{n}_temp_path {folder};" for n in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; user root; pid {folder}/pid;"
        f"events {{ worker_connections 8192; }} http {{ access_log off; {paths}"
        f"client_body_buffer_size 4m; proxy_buffer_size 64k; proxy_buffers 4 64k; {site} }}"
    )
    return ["nginx", "-e", "stderr", "-c", folder / "nginx.conf"], [headers_for("bench")]


def _litellm(folder: Path, port: int, upstream: str):
    key = "sk-bench-0123456789abcdef0123456789abcdef"
    target = {"model": f"anthropic/{MODEL}", "api_base": upstream, "api_key": "bench"}
    config = {
        "model_list": [{"model_name": MODEL, "litellm_params": target}],
        "litellm_settings": {"telemetry": False, "num_retries": 0, "callbacks": []},
        "general_settings": {"master_key": key, "disable_spend_logs": True},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    options = ("--config", "config.yaml", "--host", "127.0.0.1", "--port", port, "--num_workers", 1)
    return [PEERS / "bin/litellm", *options], [headers_for(key)]


def _portkey(folder: Path, port: int, upstream: str):
    script = PEERS / "node_modules/@portkey-ai/gateway/build/start-server.js"
    routing = {"x-portkey-provider": "anthropic", "x-portkey-custom-host": f"{upstream}/v1"}
    headers = headers_for("bench", authorization="Bearer bench", **routing)
    return ["node", script, f"--port={port}", "--headless"], [headers]


PREPARE = {
    "thinwire": _thinwire,
    "bare relay": _relay,
    "nginx": _nginx,
    "LiteLLM": _litellm,
    "Portkey": _portkey,
}
VARIANTS = {
    "thinwire, Bedrock": {"account": {"platform": "bedrock", "region": "us-east-1"}},
    "thinwire, two workers": {"workers": 2},
}
