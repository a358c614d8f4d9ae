"""Says which extra to install, when an import fails for want of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

_EXTRA_OF_MODULE: Final = {
    **dict.fromkeys(("httptools", "jinja2", "prometheus_client", "redis"), "gateway"),
    **dict.fromkeys(("starlette", "tomlkit", "uvicorn"), "gateway"),
    **dict.fromkeys(("authlib", "cryptography", "jwt"), "gateway"),
    "azure": "azure",
    "botocore": "aws",
    "google": "google",
    "langchain_core": "langchain",
    "libcst": "migrate",
    "opentelemetry": "otel",
}


class MissingExtra(ModuleNotFoundError):
    pass


@contextmanager
def naming_extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (extra := _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])) is None:
            raise
        message = f"this needs the {extra} extra: install thinwire[{extra}]"
        raise MissingExtra(message, name=error.name) from None
