"""The `thinwire` command. This file finds the commands, and turns an error into an exit status.

commands/  one module a command: its options, a call into a library package, and printing
input/     options that commands share, and reading the files that they are given
output/    what commands print and write
"""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from thinwire.cli import commands
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, fail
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
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    # Typer's own tracebacks can show local variables, and those can hold keys.
    root = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name in [command] if command in names else names:
        app: typer.Typer = import_module(f"{commands.__name__}.{name}").app
        # An app whose only command has the module's name is that command, such as `check`. Any
        # other is a group of commands under the module's name, such as `keys`.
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
