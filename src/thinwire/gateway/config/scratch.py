"""The config of a gateway that was started with no config file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from thinwire.gateway.config.errors import ConfigError
from thinwire.gateway.config.hashing import new_secret
from thinwire.platforms import environment
from thinwire.platforms.anthropic import BASE_URL


@contextmanager
def scratch_config(port: int, *, simulate: bool) -> Iterator[tuple[Path, str]]:
    """A config and its one key's secret, for a gateway on loopback that keeps nothing."""
    secret, digest = new_secret()
    base_url = BASE_URL if simulate else environment.base_url() or BASE_URL
    if base_url.rstrip("/").endswith((f"//127.0.0.1:{port}", f"//localhost:{port}")):
        raise ConfigError("ANTHROPIC_BASE_URL points at this gateway itself. Unset it here.")
    config = {
        "listen": f"127.0.0.1:{port}",
        "admin_listen": f"127.0.0.1:{port and port + 1}",
        "upstreams": [{"base_url": base_url}],
        "keys": {"default": {"sha256": digest}},
    }
    with tempfile.TemporaryDirectory(prefix="thinwire-") as folder:
        path = Path(folder, "thinwire.toml")
        path.write_text(tomlkit.dumps(config), "utf-8")
        yield path, secret
