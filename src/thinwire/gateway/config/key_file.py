"""Editing the keys in a config file, and leaving the rest of it as it was written."""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

import tomlkit

from thinwire.common.files import write_atomically
from thinwire.contract.wording import near_miss
from thinwire.gateway.config.errors import ConfigError, ConfigMistake
from thinwire.gateway.config.file import parse_config, read_config_text

_LOCK_PATIENCE_S: Final = 20
_NEW_FILE: Final = """\
version = 1
listen = "127.0.0.1:8484"
admin_listen = "127.0.0.1:8485"
ledger = "sqlite:///thinwire.db"
audit_log = "audit.jsonl"

[[upstreams]]
name = "main"
base_url = "https://api.anthropic.com"
api_key_env = "ANTHROPIC_API_KEY"
"""


def new_secret() -> tuple[str, str]:
    """A secret and its hash."""
    secret = f"sk-thinwire-{secrets.token_urlsafe(32)}"
    return secret, hashlib.sha256(secret.encode()).hexdigest()


def add_key(path: Path, name: str, settings: dict[str, Any]) -> str:
    """Gives the new secret, which is stored nowhere."""
    secret, digest = new_secret()
    created = datetime.now(UTC).replace(microsecond=0)
    with _editing(path, may_create=True) as document:
        keys = document.setdefault("keys", tomlkit.table(is_super_table=True))
        if name in keys:
            raise ConfigError(f"{path} already has a key {name!r}. Choose another name.")
        keys[name] = {"sha256": digest, "created": created, **settings}
    return secret


def disable_keys(path: Path, names: list[str]) -> None:
    with _editing(path) as document:
        keys = document.get("keys", {})
        for name in names:
            if name not in keys:
                guess = near_miss(name, keys)
                hint = f"Did you mean {guess!r}?" if guess else "`thinwire keys list` shows them."
                raise ConfigError(f"{path} has no key {name!r}. {hint}")
            keys[name]["disabled"] = True


@contextmanager
def _editing(path: Path, *, may_create: bool = False) -> Iterator[Any]:
    try:
        with _locked(path):
            is_new = may_create and not (path.exists() and path.stat().st_size)
            text, encoding = (_NEW_FILE, "utf-8") if is_new else read_config_text(path)
            parse_config(text, path)
            document = tomlkit.parse(text.replace("\r\n", "\n"))
            yield document
            edited = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
            try:
                parse_config(edited, path)
            except ConfigMistake as mistake:
                raise ConfigError(f"Nothing was changed: {mistake.problem}") from None
            write_atomically(path, edited.encode(encoding))
    except OSError as error:
        raise ConfigError(f"{path}: can't be written: {error.strerror}") from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Two edits at once must not lose a key. A file made exclusively is a lock on any system."""
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    give_up = time.monotonic() + _LOCK_PATIENCE_S
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > give_up:
                raise ConfigError(f"{path} is being edited. If it isn't, remove {lock}.") from None
            time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink()
