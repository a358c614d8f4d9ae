"""The `thinwire` command.

Each module here whose name has no leading underscore is the command of that name, and has a Typer
`app`. Only the one that was asked for is imported. A command imports what needs an extra inside
its function, so that `--help` works on the base install.
"""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from thinwire.cli._output import EXIT_FAILED, EXIT_USAGE, fail
from thinwire.common.errors import AnthropicError
from thinwire.common.extras import MissingExtra, naming_extras
from thinwire.common.version import __version__
from thinwire.protocol.errors import APIError


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"thinwire {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Call, check, relay and simulate Anthropic's Messages API.

    Exit status: 0 fine, 1 findings or a failed call, 2 wrong usage or unreadable input.
    """


def build_app(command: str | None = None) -> typer.Typer:
    """The whole command line or, if `command` is one of ours, just that part of it."""
    names = [m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_")]
    # Typer's own tracebacks can show local variables, and those can hold keys.
    root = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name in [command] if command in names else names:
        app: typer.Typer = import_module(f"{__name__}.{name}").app
        is_group = [entry.name for entry in app.registered_commands] != [name]
        root.add_typer(app, name=name if is_group else None)
    return root


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_extras():
            build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="thinwire")
    except MissingExtra as error:
        fail(str(error))
    except AnthropicError as error:
        fail(str(error), EXIT_FAILED if isinstance(error, APIError) else EXIT_USAGE)
