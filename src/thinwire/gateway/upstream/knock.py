"""Tells whether an upstream that gets no requests is there at all. It sends nothing."""

import asyncio
import os
from urllib.parse import urlsplit

from thinwire.gateway.config.upstreams import ActiveUpstream


async def knock(upstream: ActiveUpstream, patience_s: float) -> str | None:
    """Why it takes no connection, if it takes none. Not for one behind a proxy."""
    url = urlsplit(upstream.platform.base_url)
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        async with asyncio.timeout(patience_s):
            _, writer = await asyncio.open_connection(url.hostname, port)
    except TimeoutError:
        return f"no answer within {patience_s:g} s"
    except OSError as error:
        is_of_the_system = error.errno and error.errno > 0  # and not of a name's look-up
        return os.strerror(error.errno or 0) if is_of_the_system else error.strerror or "no route"
    writer.close()
    return None
