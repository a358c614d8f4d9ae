import gzip
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.upstream import Upstream

# No test, and no process that one starts, may find a real key or be sent through a proxy.
for name in list(os.environ):
    if name.startswith("ANTHROPIC_") or name.lower().endswith("_proxy"):
        del os.environ[name]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides everything that a test can need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("THINWIRE_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def recordings():
    """Real API exchanges. They are third-party data, and are not in this repository."""
    path = os.environ.get("THINWIRE_RECORDINGS")
    if not path:
        pytest.skip("set THINWIRE_RECORDINGS to an exchanges.jsonl.gz of recorded API traffic")
    with gzip.open(Path(path), "rb") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server
