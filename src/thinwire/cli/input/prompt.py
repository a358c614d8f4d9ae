"""Makes the request that `thinwire ask` sends, from an argument, a file or stdin."""

import json
import os
import shlex
import sys
from contextlib import suppress
from typing import Any, Final

from thinwire.bulk.reading.text import STDIN, read_text
from thinwire.cli.input.single import parse_request, read_request
from thinwire.cli.output.terminal import fail
from thinwire.protocol.api import JSONObject

_DEFAULTS: Final = {"model": "claude-sonnet-5-5", "max_tokens": 4096}


def request_to_ask(prompt: str | None, file: str | None) -> dict[str, Any]:
    if prompt and file:
        fail("give a prompt or --file, not both")
    if prompt and _is_file_name(prompt):
        if not prompt.lower().endswith(".json"):
            fail(f"`ask` sends one request; {_pointer(prompt)}")
        file = prompt
    if file:
        return dict(read_request(file, _pointer(file)).request)
    if prompt in (None, STDIN):
        prompt = "" if prompt is None and sys.stdin.isatty() else read_text(STDIN)
        if (piped := parse_request(prompt)) is not None:
            return piped
        if _starts_with_a_row(prompt):
            fail("`ask` sends one request; for many, use: thinwire run - --output results.jsonl")
    if not (prompt and prompt.strip()):
        fail('there is no prompt; try: thinwire ask "Hello"')
    request: JSONObject = {"messages": [{"role": "user", "content": prompt}]}
    return _DEFAULTS | request


def _pointer(file: str) -> str:
    return f"for a file of them, use: thinwire run {shlex.quote(file)}"


def _is_file_name(prompt: str) -> bool:
    """A prompt may end in `.json` too, but then it has spaces in it and names no file."""
    is_named_so = prompt.lower().endswith((".json", ".jsonl", ".ndjson"))
    return is_named_so and (os.path.isfile(prompt) or " " not in prompt)


def _starts_with_a_row(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        match json.loads(text.lstrip().partition("\n")[0]):
            case {"messages": _, "model": _} | {"custom_id": _, "params": _}:
                return True
    return False
