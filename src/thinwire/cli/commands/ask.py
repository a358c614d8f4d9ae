"""`thinwire ask`: sends one request, and streams the answer."""

import sys
from typing import Annotated

import typer

from thinwire.cli.input.options import ApiVersion, AsJson, BaseUrl, Betas, split_lists
from thinwire.cli.input.prompt import request_to_ask
from thinwire.cli.output.terminal import print_json, printable, remark
from thinwire.client import Client
from thinwire.protocol import Message, ToolUseBlock
from thinwire.protocol.api import LATEST_VERSION

app = typer.Typer()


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
    request = request_to_ask(prompt, file)
    request |= {name: v for name, v in given.items() if v is not None}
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
