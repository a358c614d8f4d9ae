"""`thinwire simulate`: runs the simulator."""

from typing import Annotated

import typer

from thinwire.cli.input.options import PlatformName
from thinwire.cli.input.single import read_json
from thinwire.cli.output.terminal import fail, show
from thinwire.models.hosting import FIRST_PARTY

app = typer.Typer()
_PerMinute = Annotated[int | None, typer.Option(min=1, help="A rate limit, for each model.")]


@app.command("simulate")
def simulate(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 picks a free one.")] = 8490,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    platform: PlatformName = FIRST_PARTY,
    script: Annotated[str | None, typer.Option(help="A JSON list of replies and faults.")] = None,
    pace: Annotated[float, typer.Option(min=0, help="Seconds between deltas.")] = 0,
    requests_per_minute: _PerMinute = None,
    input_tokens_per_minute: _PerMinute = None,
    output_tokens_per_minute: _PerMinute = None,
) -> None:
    """Run the API offline. It takes any key, and as an AWS secret key, `simulated`."""
    import uvicorn

    from thinwire.http.serving import listen, run_stand_in, server_config, url_of
    from thinwire.simulator import Simulator
    from thinwire.simulator.script import reply_from_json

    simulator = Simulator(
        platform=platform,
        pace_s=pace,
        requests_per_minute=requests_per_minute,
        input_tokens_per_minute=input_tokens_per_minute,
        output_tokens_per_minute=output_tokens_per_minute,
    )
    steps = read_json(script) if script else []
    for number, step in enumerate(steps if isinstance(steps, list) else [steps], 1):
        try:
            simulator.script(reply_from_json(step))
        except ValueError as error:
            fail(f"{script}: step {number}: {error}")
    with listen(host, port) as listener:
        show(f"Simulator  {url_of(listener)}")
        run_stand_in(uvicorn.Server(server_config(simulator)), listener)
