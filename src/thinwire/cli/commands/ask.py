import os
import sys
from typing import Annotated, Any, Final

import typer

from thinwire.cli.input.options import ApiVersion, AsJson, BaseUrl, Betas, split_lists
from thinwire.cli.input.single import parse_request, read_request
from thinwire.cli.input.text import STDIN, read_text
from thinwire.cli.output.terminal import fail, print_json, printable, remark
from thinwire.client import Client
from thinwire.protocol import Message, ToolUseBlock
from thinwire.protocol.api import LATEST_VERSION, JSONObject

app = typer.Typer()
_DEFAULTS: Final = {"model": "claude-sonnet-5-5", "max_tokens": 4096}


@app.command("ask")
def ask(
    prompt: Annotated[
        str | None, typer.Argument(help="A prompt, or a .json request file. Default: stdin.")
    ] = None,
    file: Annotated[str | None, typer.Option("--file", "-f", help="A request file.")] = None,
    model: Annotated[str | None, typer.Option("--model", "-m", help="The model's id.")] = None,
    system: Annotated[str | None, typer.Option("--system", "-s", help="A system prompt.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Default: 4096.")] = None,
    base_url: BaseUrl = None,
    api_version: ApiVersion = None,
    betas: Betas = None,
    as_json: AsJson = False,
) -> None:
    """Send a prompt or a request, stream the answer, and show its tokens and cost."""
    given = {"model": model, "system": system, "max_tokens": max_tokens}
    request = _request(prompt, file) | {name: v for name, v in given.items() if v is not None}
    if betas:
        request["betas"] = split_lists(betas)
    client = Client(base_url=base_url, version=api_version or LATEST_VERSION)
    with client, client.messages.stream(**request) as stream:
        text = ""
        try:
            for text in () if as_json else stream.text_stream:
                print(printable(text) if sys.stdout.isatty() else text, end="", flush=True)
        finally:
            if text and not text.endswith("\n"):
                print(flush=True)
        message = stream.get_final_message()
    if as_json:
        print_json(message)
    _sum_up(message)


def _request(prompt: str | None, file: str | None) -> dict[str, Any]:
    if prompt and file:
        fail("give a prompt or --file, not both")
    if (
        prompt
        and prompt.lower().endswith(".json")
        and (os.path.isfile(prompt) or " " not in prompt)
    ):
        file = prompt
    if file:
        return dict(read_request(file).request)
    if prompt in (None, STDIN):
        prompt = "" if prompt is None and sys.stdin.isatty() else read_text(STDIN)
        if (piped := parse_request(prompt)) is not None:
            return piped
    if not (prompt and prompt.strip()):
        fail('there is no prompt; try: thinwire ask "Hello"')
    request: JSONObject = {"messages": [{"role": "user", "content": prompt}]}
    return _DEFAULTS | request


def _sum_up(message: Message) -> None:
    for finding in message.findings:
        remark(str(finding))
    for block in message.content:
        if isinstance(block, ToolUseBlock):
            remark(f"tool call: {block.name} {block.input}" + " (incomplete)" * block.incomplete)
    cost = message.cost
    prompt_tokens = cost.tokens - cost.output_tokens
    tokens = f"{prompt_tokens:,} input tokens, {cost.output_tokens:,} output tokens"
    remark(f"{message.model}: {tokens}, {cost}, {message.stop_reason}")
