"""What `import thinwire` costs, and its first use."""

import subprocess
import sys


def test_importing_loads_no_heavy_library():
    code = "import sys; from thinwire import Client, AsyncClient, check; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = "aiohttp urllib3 redis starlette uvicorn typer rich prometheus_client jsonschema_rs"
    assert loaded.isdisjoint(heavy.split())


def test_threads_can_make_their_first_checks_together():
    code = """if True:
        import sys, threading, thinwire
        sys.setswitchinterval(1e-6)
        check, start = thinwire.check, threading.Barrier(16)
        for _ in range(16):
            threading.Thread(target=lambda: (start.wait(), check({"messages": []}))).start()
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_client_loads_neither_the_request_types_nor_the_tools():
    code = "import sys, thinwire; thinwire.Anthropic(api_key='k').messages; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not any(name in loaded for name in ("protocol.params", "client.tools", "pydantic"))
