"""`thinwire doctor`: tests a proxy."""

from typing import Annotated

import typer

from thinwire.cli.input.options import AsJson
from thinwire.cli.output.terminal import EXIT_FAILED, fail, print_records, remark
from thinwire.diagnosis.probe import Probe
from thinwire.diagnosis.proxy import Examination, Trial
from thinwire.http.destination import Destination
from thinwire.platforms import environment

app = typer.Typer()


@app.command("doctor")
def doctor(
    url: Annotated[str, typer.Argument(help="The base URL of a proxy that you run.")],
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The probe's port.")] = 8499,
    host: Annotated[str, typer.Option(help="The probe's address.")] = "127.0.0.1",
    model: Annotated[str, typer.Option(help="One that the proxy allows.")] = "claude-sonnet-5-5",
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the proxy.")] = 60,
    as_json: AsJson = False,
) -> None:
    """Test a proxy whose upstream you point at this command's probe.

    The proxy's key, if it needs one, is taken from ANTHROPIC_API_KEY.
    """
    Destination(url, None, None)  # refuses a bad URL before the probe starts to listen
    try:
        probe = Probe(host, port)
    except OSError as error:
        fail(f"can't listen on {host}:{port}: {error.strerror}; choose another --port")
    with probe:
        remark(f"The probe upstream is at {probe.url}. Point the proxy at it.")
        examination = Examination(url, environment.api_key().strip() or "doctor", model, probe)
        verdicts = list(examination.verdicts(examination.reach(wait)))
        probe.shutdown()
    print_records(verdicts, _as_text, as_json=as_json)
    raise typer.Exit(EXIT_FAILED if any(verdict.problem for verdict in verdicts) else 0)


def _as_text(verdict: Trial) -> str:
    check, problem, remedy = verdict
    return f"FAIL  {check}: {problem}\n      remedy: {remedy}" if problem else f"ok    {check}"
