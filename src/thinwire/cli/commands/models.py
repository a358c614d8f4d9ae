"""`thinwire models`: lists the models, locks those in use, and watches them for changes."""

from pathlib import Path
from typing import Annotated, Final

import msgspec
import typer

from thinwire.cli.input.options import AsJson, BaseUrl, OptionalConfigFile, config_or_default
from thinwire.cli.input.single import read_document
from thinwire.cli.output.files import write_file
from thinwire.cli.output.terminal import (
    EXIT_FAILED,
    fail,
    pretty_json,
    print_json,
    print_records,
    print_table,
    remark,
)
from thinwire.common.wording import counted
from thinwire.diagnosis.model_lock import Lock, ModelDrift
from thinwire.diagnosis.model_source import ModelSource, catalogue_listing
from thinwire.diagnosis.model_watch import describe_drift, watch_models
from thinwire.platforms import environment

app = typer.Typer(help="List models, and notice when they change.", no_args_is_help=True)
_LOCK: Final = Path("thinwire-models.lock")
_LockFile = Annotated[Path, typer.Option("--lock", help="The lock file.")]


@app.command("list")
def list_command(
    config: OptionalConfigFile = None,
    base_url: BaseUrl = None,
    offline: Annotated[bool, typer.Option("--offline", help="Show the catalogue.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the models that the API serves, with their limits and prices."""
    if not (offline or config_or_default(config) or base_url or environment.api_key()):
        remark("There is no API key, so this is thinwire's own catalogue.")
        offline = True
    source = None if offline else ModelSource(config_or_default(config), base_url)
    records = source.listing() if source else catalogue_listing()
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
    lock: _LockFile = _LOCK,
    config: OptionalConfigFile = None,
    base_url: BaseUrl = None,
) -> None:
    """Record the models in use: what their ids resolve to, limits, capabilities and prices."""
    locked, gone = ModelSource(config_or_default(config), base_url).lock(models or ())
    write_file(lock, pretty_json(msgspec.to_builtins(locked, order="sorted")))
    remark(f"Locked {counted(len(locked.models), 'model')} in {lock}.")
    if gone:
        fail(f"the API does not serve {', '.join(gone)}", EXIT_FAILED)


@app.command()
def watch(
    lock: _LockFile = _LOCK,
    config: OptionalConfigFile = None,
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

    def look() -> list[ModelDrift]:
        # The config and the lock are read for each look, so that an edit needs no restart.
        source = ModelSource(config_or_default(config), base_url)
        if not lock.exists():
            fail(f"{lock} does not exist; make it with `thinwire models lock`")
        return source.drifts_from(read_document(lock, Lock, "lock"), notice_days)

    found = watch_models(
        look,
        interval_s=interval,
        webhook=webhook,
        on_change=lambda drifts: print_records(drifts, describe_drift, as_json=as_json),
        on_error=lambda problem: remark(f"error: {problem}"),
    )
    raise typer.Exit(EXIT_FAILED if found else 0)
