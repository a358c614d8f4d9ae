"""`thinwire serve`: runs the gateway."""

import signal
import sys
from contextlib import ExitStack
from typing import Annotated

import typer

from thinwire.cli.input.options import OptionalConfigFile, config_or_default
from thinwire.cli.output.terminal import fail, show

app = typer.Typer()


@app.command("serve")
def serve(
    config: OptionalConfigFile = None,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Use the simulator in place of the upstreams.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes to serve from.")] = 1,
    port: Annotated[
        int | None, typer.Option(min=0, max=65_534, help="With no config file. Default: 8484.")
    ] = None,
) -> None:
    """Run the gateway. With no config file it makes one key, and listens on loopback."""
    from thinwire.gateway import serve as server
    from thinwire.gateway.config.scratch import scratch_config

    if port is None:
        config = config_or_default(config)
    if config is not None and port is not None:
        fail("--port is for running with no config file; set `listen` in the file")
    # uvicorn catches SIGTERM, finishes the open requests, and then raises the signal again. Python
    # would die of it at once, so turn it into a normal exit, which removes any scratch config.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        secret = None
        if config is None:
            scratch = scratch_config(8484 if port is None else port, simulate=simulate)
            config, secret = stack.enter_context(scratch)

        def announce(addresses: server.Addresses) -> None:
            show(f"Gateway      {addresses.api}")
            if addresses.admin:
                show(f"Console      {addresses.admin}")
            if secret:
                show(f"Key          {secret}")

        server.serve(config, simulate=simulate, workers=workers, ready=announce)
