"""python -m benchmarks [SECTION...] [--write]. `make bench` runs it on loopback alone."""

import resource
import socket
import sys

from benchmarks import clients, console, gateways, latency, profile, report, scale, signing, sizing
from benchmarks.harness import ports, serving

if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
    sys.exit("The peers must not reach a network. Run this with `make bench`.")
most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

port, ratios = next(ports), {}
with serving(port, sys.executable, "-m", "benchmarks.upstream", port) as upstream:
    sections = {
        "clients": clients.cpu(upstream.url, ratios),
        "footprint": clients.footprint(upstream.url),
        "signing": signing.cpu(upstream.url),
        "gateways": gateways.cpu(upstream.url, ratios),
        "latency": latency.added(upstream),
        "strain": scale.strain(upstream.url),
        "growth": scale.growth(upstream.url),
        "console": console.pages(upstream.url),
        "sizing": sizing.deployment(upstream.url),
        "profile": profile.profiles(upstream.url),
    }
    chosen = [name for name in sys.argv[1:] if name != "--write"]
    if not set(chosen) <= set(sections) or (chosen and "--write" in sys.argv):
        sys.exit(f"Name some of {', '.join(sections)}, or give --write to run and record them all.")
    results = {name: list(sections[name]) for name in chosen or sections}
if "--write" in sys.argv:
    report.write(results, ratios)
