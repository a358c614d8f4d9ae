import html
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import msgspec
import typer

from thinwire.cli.input.options import CONFIG_FILE, AsJson, BaseUrl
from thinwire.cli.input.single import read_json
from thinwire.cli.output.terminal import (
    EXIT_FAILED,
    counted,
    fail,
    pretty_json,
    print_json,
    print_table,
    remark,
    show,
    write_file,
)
from thinwire.client import Client
from thinwire.diagnosis.model_lock import Lock, ModelDrift, drifts, list_models, observe
from thinwire.models.catalogue import catalogue
from thinwire.models.prices import PriceList
from thinwire.platforms import environment, open_platform
from thinwire.protocol import APIError

if TYPE_CHECKING:
    from thinwire.gateway.config.schema import Config

app = typer.Typer(help="List models, and notice when they change.", no_args_is_help=True)
_LOCK: Final = Path("thinwire-models.lock")
LockFile = Annotated[Path, typer.Option("--lock", help="The lock file.")]
GatewayConfig = Annotated[
    Path | None, typer.Option("--config", "-c", help="Default: thinwire.toml, if it exists.")
]


class _Source:
    """Where to ask: a gateway's first upstream, or else what the environment says."""

    def __init__(self, path: Path | None, base_url: str | None) -> None:
        self.path = path or CONFIG_FILE
        self.config: Config | None = None
        self.prices, self.client = PriceList(), Client(base_url=base_url)
        if path or CONFIG_FILE.exists():
            from thinwire.gateway.config.active import secret_from
            from thinwire.gateway.config.file import load_config

            self.config = config = load_config(self.path)
            self.prices, upstream = PriceList(config.prices), config.upstreams[0]
            if base_url is None:
                self.client = Client(
                    base_url=open_platform(upstream, "").base_url,
                    api_key=secret_from(upstream.api_key_env, "api_key_env"),
                    default_headers={"anthropic-workspace-id": upstream.workspace_id},
                    proxy=upstream.proxy or "",
                )

    def name_keys(self, lock: Lock) -> None:
        if self.config:
            from thinwire.diagnosis.model_users import keys_that_may_use

            for name, locked in lock.models.items():
                locked.keys = keys_that_may_use(self.config, name)


@app.command("list")
def list_command(
    config: GatewayConfig = None,
    base_url: BaseUrl = None,
    offline: Annotated[bool, typer.Option("--offline", help="Show the catalogue.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the models that the API serves, with their limits and prices."""
    if not (offline or config or base_url or CONFIG_FILE.exists() or environment.api_key()):
        remark("There is no API key, so this is thinwire's own catalogue.")
        offline = True
    source = None if offline else _Source(config, base_url)
    prices, records = source.prices if source else PriceList(), []
    known = (
        {"id": m.id, "max_input_tokens": m.context_tokens, "max_tokens": m.max_output_tokens}
        | {"retires_at": m.retires}
        for name, m in catalogue().items()
        if name == m.id
    )
    for info in list_models(source.client).values() if source else known:
        price = prices.find(str(info["id"]))
        usd = {"input_usd": price and price.input, "output_usd": price and price.output}
        records.append({**info, **usd})
    if as_json:
        print_json(records)
        return
    columns = ("id", "max_input_tokens", "max_tokens", "input_usd", "output_usd")
    rows = (
        [*(r.get(c) or "-" for c in columns), str(r.get("retires_at") or "")[:10]] for r in records
    )
    print_table(("Model", "Context", "Output", "$/M in", "$/M out", "Retires"), rows)


@app.command("lock")
def lock_command(
    models: Annotated[list[str] | None, typer.Argument(help="Default: those in use.")] = None,
    lock: LockFile = _LOCK,
    config: GatewayConfig = None,
    base_url: BaseUrl = None,
) -> None:
    """Record the models in use: what their ids resolve to, limits, capabilities and prices."""
    source = _Source(config, base_url)
    listed, ids = list_models(source.client), set(models or ())
    if source.config:
        from thinwire.diagnosis.model_users import models_in_use

        ids |= models_in_use(source.config, source.path.parent, listed)
    locked = Lock(1, observe(source.client, listed, ids or listed, source.prices))
    source.name_keys(locked)
    write_file(lock, pretty_json(msgspec.to_builtins(locked, order="sorted")))
    remark(f"Locked {counted(len(locked.models), 'model')} in {lock}.")
    if gone := sorted(ids - locked.models.keys()):
        fail(f"the API does not serve {', '.join(gone)}", EXIT_FAILED)


@app.command()
def watch(
    lock: LockFile = _LOCK,
    config: GatewayConfig = None,
    base_url: BaseUrl = None,
    interval: Annotated[
        float | None, typer.Option(min=0.1, max=1e7, help="Look again after this many seconds.")
    ] = None,
    webhook: Annotated[
        str | None, typer.Option(envvar="THINWIRE_WEBHOOK", help="A URL to post changes to.")
    ] = None,
    notice_days: Annotated[int, typer.Option(min=0, max=3650, help="Before a retirement.")] = 90,
    as_json: AsJson = False,
) -> None:
    """Compare the API's models with the lock. Prints nothing, or the changes and exits 1."""
    told: list[ModelDrift] | None = None
    while True:
        try:
            found = _look(lock, _Source(config, base_url), notice_days)
        except APIError as error:
            if interval is None:
                raise
            remark(f"error: {error}")
        else:
            if found != told and _tell(found, webhook, as_json=as_json):
                told = found
            if interval is None:
                raise typer.Exit(EXIT_FAILED if found else 0)
        time.sleep(interval)


def _look(path: Path, source: _Source, notice_days: int) -> list[ModelDrift]:
    if not path.exists():
        fail(f"{path} does not exist; make it with `thinwire models lock`")
    try:
        lock = msgspec.convert(read_json(path), Lock)
    except msgspec.ValidationError as error:
        fail(f"{path}: not a lock that this version can read ({error})")
    source.name_keys(lock)
    now = observe(source.client, list_models(source.client), lock.models, source.prices)
    return list(drifts(lock, now, notice_days))


def _tell(found: list[ModelDrift], webhook: str | None, *, as_json: bool) -> bool:
    """False if the webhook did not take it."""
    import urllib3

    changes = [drift._asdict() for drift in found]
    text = "\n".join(
        f"{model}: {kind}: {message}" + (f" (keys: {', '.join(keys)})" if keys else "")
        for model, kind, message, keys in found
    )
    if as_json:
        print_json(changes)
    elif text:
        show(text)
    if not (webhook and found):
        return True
    payload = {"text": html.escape(text, quote=False), "changes": changes}  # chat tools read <...>
    try:
        outcome: object = urllib3.request(
            "POST", webhook, json=payload, retries=False, timeout=10
        ).status
    except urllib3.exceptions.HTTPError as error:
        outcome = type(error).__name__  # its text has the URL, which is a secret
    if outcome not in range(200, 300):
        remark(f"error: the webhook failed: {outcome}")
    return outcome in range(200, 300)
