"""`thinwire trace`: shows a stream's timing, and what is wrong with it."""

from typing import Annotated

import typer

from thinwire.bulk.reading.text import STDIN, InputError, read_text
from thinwire.cli.input.options import ApiVersion, AsJson, BaseUrl, Betas, split_lists
from thinwire.cli.input.single import parse_request, read_request
from thinwire.cli.output.stream import StreamPrinter
from thinwire.cli.output.terminal import EXIT_FAILED
from thinwire.diagnosis.saved import read_gzipped, read_saved
from thinwire.diagnosis.stream import diagnose
from thinwire.diagnosis.traced_call import SecretMask, TracedCall
from thinwire.protocol.api import LATEST_VERSION

app = typer.Typer()


@app.command("trace")
def trace(
    file: Annotated[str, typer.Argument(help="A request to send, or a saved stream.")],
    base_url: BaseUrl = None,
    api_version: ApiVersion = None,
    betas: Betas = None,
    raw: Annotated[bool, typer.Option("--raw", help="Also show each chunk's bytes.")] = False,
    stall: Annotated[float, typer.Option(min=0.001, help="A gap to report, in seconds.")] = 10,
    timeout: Annotated[float, typer.Option(min=0.001, help="A silence to give up after.")] = 60,
    as_json: AsJson = False,
) -> None:
    """Show a stream's headers and events with their timing, and say what is wrong with it."""
    recording = read_gzipped(file)
    text = "" if recording else read_text(file)
    if recording := recording or read_saved(text):
        printer = StreamPrinter(SecretMask(), raw=raw, as_json=as_json)
        printer.saved(recording)
    else:
        request = parse_request(text) if file == STDIN else read_request(file).request
        if request is None:
            raise InputError("<stdin>", "this is neither a request nor a saved stream")
        call = TracedCall(request, base_url, api_version or LATEST_VERSION, split_lists(betas))
        printer = StreamPrinter(call.mask, raw=raw, as_json=as_json)
        printer.live(call, call.send(timeout))
        recording = call.recording
    found = diagnose(recording, stall)
    printer.finish(recording, found)
    raise typer.Exit(EXIT_FAILED if found else 0)
