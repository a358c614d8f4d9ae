"""Fills in the templates, and says what a page may load: its own style and script, and no more."""

import hashlib
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlsplit

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from thinwire.common.wording import counted
from thinwire.gateway.admin.console import words
from thinwire.gateway.admin.console.listing import ROWS
from thinwire.gateway.admin.monthly_usage import NO_GROUP
from thinwire.ledger.periods import periods_of
from thinwire.models.prices import NANOUSD

_FOLDER: Final = Path(__file__).with_name("templates")


def filled(template: str, values: dict[str, Any]) -> str:
    return _environment().get_template(template).render(values)


def content_policy(public_url: str) -> str:
    """A person signs out at `public_url`, which may be another origin than this page's."""
    style, script = (
        b64encode(hashlib.sha256(_text_of(name).encode()).digest()).decode()
        for name in ("console.css", "console.js")
    )
    url = urlsplit(public_url)
    public = f" {url.scheme}://{url.netloc}" * (bool(public_url) and url.netloc.isascii())
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        f"img-src data:; connect-src 'self'; form-action 'self'{public}; "
        "base-uri 'none'; frame-ancestors 'none'"
    )


@cache
def _text_of(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


def _with_code(text: str) -> Markup:
    """What is between backticks is set as code. All of it is escaped."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "prose": _with_code,
        "sentence": lambda text: text[:1].upper() + text[1:] + "." * (text[-1:] not in ".?"),
        "number": words.number,
        "moment": words.moment,
    }
    environment.globals |= {
        "words": words,
        "counted": counted,
        "periods_of": periods_of,
        "NO_GROUP": NO_GROUP,
        "NANOUSD": NANOUSD,
        "ROWS": ROWS,
        "style": Markup(_text_of("console.css")),
        "script": Markup(_text_of("console.js")),
    }
    return environment
