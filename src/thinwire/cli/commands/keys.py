import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from thinwire.cli.input.options import CONFIG_FILE, AsJson, ConfigFile, split_lists
from thinwire.cli.output.terminal import (
    EXIT_FAILED,
    counted,
    fail,
    print_json,
    print_table,
    remark,
    show,
)

app = typer.Typer(help="Manage the gateway's service keys.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The service's name.")]
Count = Annotated[int | None, typer.Option(help="A limit.")]
Usd = Annotated[float | None, typer.Option(help="A budget, in dollars.")]


@app.command()
def add(
    name: Name,
    config: ConfigFile = CONFIG_FILE,
    models: Annotated[
        list[str] | None, typer.Option("--model", "--models", help="An id or a glob.")
    ] = None,
    allow_ips: Annotated[
        list[str] | None, typer.Option("--allow-ip", "--allow-ips", help="An address or a range.")
    ] = None,
    expires: Annotated[str | None, typer.Option(help="A date or a time, in UTC.")] = None,
    requests_per_minute: Count = None,
    input_tokens_per_minute: Count = None,
    output_tokens_per_minute: Count = None,
    tokens_per_day: Count = None,
    tokens_per_month: Count = None,
    usd_per_day: Usd = None,
    usd_per_month: Usd = None,
    check: Annotated[str | None, typer.Option(help="observe, reject, repair or off.")] = None,
    batches: Annotated[bool, typer.Option("--batches", help="Allow batches.")] = False,
    files: Annotated[bool, typer.Option("--files", help="Allow files.")] = False,
) -> None:
    """Add a key, and print its secret, once. Starts the config file if there is none."""
    from thinwire.gateway.config.key_file import add_key

    settings = {
        "models": split_lists(models) if models else None,
        "allow_ips": split_lists(allow_ips) if allow_ips else None,
        "expires": expires,
        "requests_per_minute": requests_per_minute,
        "input_tokens_per_minute": input_tokens_per_minute,
        "output_tokens_per_minute": output_tokens_per_minute,
        "tokens_per_day": tokens_per_day,
        "tokens_per_month": tokens_per_month,
        "usd_per_day": usd_per_day,
        "usd_per_month": usd_per_month,
        "check": check,
        "batches": batches or None,
        "files": files or None,
    }
    secret = add_key(config, name, {k: v for k, v in settings.items() if v is not None})
    remark(f"Added {name} to {config}. Keep its secret now: only the hash is stored.")
    show(secret)


@app.command("list")
def list_keys(config: ConfigFile = CONFIG_FILE, as_json: AsJson = False) -> None:
    """List the keys, and what each may do."""
    from thinwire.gateway.config.file import load_config

    now, listed, rows = datetime.now(UTC), [], []
    for name, key in load_config(config).keys.items():
        has_expired = key.expires and key.expires <= now
        state = "revoked" if key.disabled else "expired" if has_expired else "active"
        scope = {"models": key.models, "allow_ips": key.allow_ips}
        listed.append({"key": name, "state": state, "expires": key.expires, **scope, **key.given})
        scopes = ("any" if items is None else ", ".join(items) for items in scope.values())
        limits = ", ".join(f"{limit} {value:,.15g}" for limit, value in key.given.items())
        rows.append((name, state, *scopes, limits or "none", key.expires or "never"))
    if as_json:
        print_json(listed)
    else:
        print_table(("Key", "State", "Models", "Addresses", "Limits", "Expires"), rows)


@app.command()
def revoke(name: Name, config: ConfigFile = CONFIG_FILE) -> None:
    """Turn a key off. A running gateway follows within a second."""
    from thinwire.gateway.config.key_file import disable_keys

    disable_keys(config, [name])
    remark(f"Revoked {name}.")


@app.command()
def audit(
    config: ConfigFile = CONFIG_FILE,
    idle_days: Annotated[int, typer.Option(min=1, max=3650, help="When a key is idle.")] = 30,
    ignore: Annotated[list[str] | None, typer.Option(help="A concern to leave out.")] = None,
    disable: Annotated[bool, typer.Option("--disable", help="Turn the offenders off.")] = False,
    as_json: AsJson = False,
) -> None:
    """Flag keys that are too broad, expired or idle. Prints nothing if there are none."""
    from thinwire.gateway.admin.key_audit import CODES, audit_keys
    from thinwire.gateway.admin.reports import read_usage
    from thinwire.gateway.config.file import load_config
    from thinwire.gateway.config.key_file import disable_keys

    if unknown := set(split_lists(ignore)).difference(CODES):
        fail(f"there is no concern {min(unknown)!r}; they are {', '.join(CODES)}")
    settings, now = load_config(config), datetime.now(UTC)
    first = now.date() - timedelta(idle_days)
    usage = asyncio.run(read_usage(settings, config.parent, first, now.date()))
    found = audit_keys(settings, {row.key for row in usage.rows}, now, idle_days)
    concerns = [concern for concern in found if concern.code not in split_lists(ignore)]
    if as_json:
        print_json([concern._asdict() for concern in concerns])
    for concern in () if as_json else concerns:
        show(f"{concern.key}: {concern.code}: {concern.message}")
    if offenders := list(dict.fromkeys(concern.key for concern in concerns)):
        if disable:
            disable_keys(config, offenders)
            remark(f"Disabled {counted(len(offenders), 'key')}.")
        raise typer.Exit(EXIT_FAILED)
