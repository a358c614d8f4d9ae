"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Final

import typer

from thinwire.models.catalogue import hostings
from thinwire.protocol.api import VERSIONS

CONFIG_FILE: Final = Path("thinwire.toml")


def _known_version(version: str | None) -> str | None:
    if version is not None and version not in VERSIONS:
        raise typer.BadParameter(f"use {' or '.join(VERSIONS)}")
    return version


def _known_platform(platform: str) -> str:
    if platform not in hostings():
        raise typer.BadParameter(f"use one of {', '.join(hostings())}")
    return platform


def config_or_default(path: Path | None) -> Path | None:
    """The file that an `OptionalConfigFile` stands for, if any."""
    return path or (CONFIG_FILE if CONFIG_FILE.exists() else None)


def session_folder() -> Path:
    """Where `thinwire login` keeps its sessions, such as `~/.config/thinwire`."""
    return Path(typer.get_app_dir("thinwire"))


def split_lists(values: list[str] | None) -> list[str]:
    """An option may be repeated, or given a list with commas."""
    return [name for value in values or () for part in value.split(",") if (name := part.strip())]


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ConfigFile = Annotated[Path, typer.Option("--config", "-c", help="The gateway's config file.")]
OptionalConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", help="Default: thinwire.toml, if it exists.")
]
BaseUrl = Annotated[str | None, typer.Option(help="In place of ANTHROPIC_BASE_URL.")]
Betas = Annotated[list[str] | None, typer.Option("--beta", help="A beta name. Can be repeated.")]
ApiVersion = Annotated[
    str | None, typer.Option(callback=_known_version, help=f"One of {', '.join(VERSIONS)}.")
]
PlatformName = Annotated[
    str, typer.Option(callback=_known_platform, help="Such as bedrock, vertex or foundry.")
]
AdminUrl = Annotated[
    str | None,
    typer.Option(
        envvar="THINWIRE_ADMIN_URL",
        help="Use this gateway's admin API, with THINWIRE_ADMIN_TOKEN, and not the config file.",
    ),
]
