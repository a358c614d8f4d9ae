"""What a program that calls the API takes from its environment, as the official SDKs do."""

import os

from thinwire.common.version import __version__
from thinwire.http.headers import HeaderChanges, with_headers
from thinwire.platforms.base import Platform


def first_of(*variables: str) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)


def base_url() -> str | None:
    return first_of("ANTHROPIC_BASE_URL")


def api_key() -> str:
    """Empty if there is none."""
    return first_of("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN") or ""


def custom_headers() -> dict[str, str]:
    lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return {name.strip(): value.strip() for name, value in pairs}


def default_headers(
    platform: Platform, version: str, changes: HeaderChanges | None = None
) -> dict[str, str]:
    """The headers of thinwire's own calls, with ANTHROPIC_CUSTOM_HEADERS and then `changes`."""
    ours = {
        "user-agent": f"thinwire/{__version__}",
        "accept": "application/json",
        # A proxy that compresses a stream usually buffers it too.
        "accept-encoding": "identity",
        "anthropic-version": version,
        **platform.headers,
    }
    return with_headers({}, {**ours, **custom_headers(), **(changes or {})})
