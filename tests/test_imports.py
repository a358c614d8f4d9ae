"""What `import thinwire` costs."""

import subprocess
import sys


def test_importing_loads_no_heavy_library():
    code = "import sys; from thinwire import Client, AsyncClient, check; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = "aiohttp urllib3 redis starlette uvicorn typer rich prometheus_client jsonschema_rs"
    assert loaded.isdisjoint(heavy.split())
