"""Puts a run's tables and chart into docs/performance.md."""

import os
import platform
import re
import subprocess
from pathlib import Path

from benchmarks.harness import PEERS, ROOT, number, python_of

PAGE = ROOT / "docs/performance.md"


def _output(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return (done.stdout + done.stderr).strip()


def _versions(subject: str, *packages: str) -> list[str]:
    code = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    versions = _output(python_of(subject), "-c", code, *packages).split()
    return [f"{name} {version}" for name, version in zip(packages, versions, strict=True)]


def setting() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    portkey = (PEERS / "node_modules/@portkey-ai/gateway/package.json").read_text()
    programs = [
        f"Python {platform.python_version()}",
        *_versions("thinwire", "aiohttp", "urllib3", "msgspec", "uvicorn", "uvloop"),
        *_versions("peers", "anthropic", "langchain-anthropic", "litellm"),
        "Portkey {} on Node {}".format(
            re.search(r'"version": "(.*?)"', portkey)[1], _output("node", "-v")
        ),
        "nginx " + _output("nginx", "-v").rpartition("/")[2],
        "Redis " + re.search(r"v=(\S+)", _output("redis-server", "-v"))[1],
    ]
    machine = f"{os.cpu_count()} cores of {processor[1] if processor else platform.machine()}"
    return f"Measured on {machine}, under Linux, with {', '.join(programs)}."


def chart(ratios: dict[str, float]) -> str:
    rows, scale = [], 420 / max(ratios.values()) ** 0.5
    for index, (name, ratio) in enumerate(ratios.items()):
        top, width = 52 + 24 * index, ratio**0.5 * scale
        colour = "#17753f" if name.startswith("gateway") else "#2f66d0"
        rows.append(
            f'<text x="150" y="{top + 13}" text-anchor="end">{name}</text>'
            f'<rect x="160" y="{top}" width="{width:.0f}" height="17" fill="{colour}"/>'
            f'<text x="{166 + width:.0f}" y="{top + 13}">{number(ratio)}x</text>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{64 + 24 * len(rows)}" '
        'font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        '<text x="12" y="20" font-weight="bold">Times less CPU, on a square-root scale</text>\n'
        '<text x="12" y="38">Clients against the official SDK, gateway against LiteLLM</text>\n'
        + "\n".join(rows)
        + "\n</svg>\n"
    )


def write(sections: dict[str, list[str]], ratios: dict[str, float]) -> None:
    page = PAGE.read_text()
    for name, tables in {"setting": [setting()], **sections}.items():
        before, start, rest = page.partition(f"<!-- {name} -->\n")
        page = before + start + "\n\n".join(tables) + "\n" + rest[rest.index("<!-- end -->") :]
    PAGE.write_text(page)
    PAGE.with_name("cpu.svg").write_text(chart(ratios))
