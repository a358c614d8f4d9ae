"""A pytest plugin. It is loaded wherever thinwire is installed, so it imports only on use."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import pytest

from thinwire.common.addresses import environment_urls
from thinwire.common.errors import AnthropicError

if TYPE_CHECKING:
    from thinwire.simulator import Simulator
    from thinwire.testing.stand_in import StandIn

_MARKERS: Final = {
    "thinwire_simulator": "(**options): use that fixture, with these options of Simulator",
    "thinwire_recording": "(redact=[...]): use that fixture, and keep these out of the file",
}
_LONGEST_NAME: Final = 80
_urls_at_import: list[str] = []
"""A fixture that runs before ours may hide the address that clients were made with."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("thinwire").addoption(
        "--thinwire-record",
        action="store_true",
        help="Tests that use thinwire_recording call the API, and write their recordings.",
    )


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", name + meaning)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """A marker brings its fixture. Without that, a marked test would call the API."""
    _urls_at_import[:] = environment_urls()
    for item in items:
        for name in _MARKERS:
            if isinstance(item, pytest.Function) and item.get_closest_marker(name):
                # Ahead of the test's own fixtures, which may call the API.
                shared = [each for each in item.fixturenames if _outlives(item, each)]
                item.fixturenames = list(dict.fromkeys([*shared, name, *item.fixturenames]))


def _outlives(test: pytest.Function, fixture: str) -> bool:
    definitions = test._fixtureinfo.name2fixturedefs.get(fixture)  # noqa: SLF001
    return bool(definitions and definitions[-1].scope != "function")


@pytest.fixture
def thinwire_simulator(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Simulator]:
    """A running simulator. Every client reaches it, and retries without waiting."""
    from thinwire.simulator import Simulator
    from thinwire.testing.stand_in import Simulation

    with _options_of(request) as options:
        real_waits = options.pop("real_waits", False)
        stand_in = Simulation(simulator := Simulator(**options), real_waits=real_waits)
    with _during_test(stand_in, request, monkeypatch) as simulator.url:
        yield simulator


@pytest.fixture
def thinwire_recording(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Path]:
    """Every client is answered from this test's recording, which --thinwire-record makes."""
    from thinwire.testing.player import Player
    from thinwire.testing.recorder import Taper

    path = _recording_of(request.node)
    test = str(request.config.cwd_relative_nodeid(request.node.nodeid))
    remedy = f"run with a real key: pytest --thinwire-record {shlex.quote(test)}"
    is_recording = request.config.getoption("thinwire_record")
    with _options_of(request) as options:
        stand_in = Taper(path, **options) if is_recording else Player(path, remedy, **options)
    with _during_test(stand_in, request, monkeypatch):
        yield path


def _recording_of(item: pytest.Item) -> Path:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    name = ".".join([*classes, item.name])
    plain = re.sub(r"[^\w.]+", "-", name)[:_LONGEST_NAME].rstrip("-")
    if plain != name:  # two sets of parameters may differ only in what a file's name can't have
        plain += f"-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return item.path.parent / "recordings" / item.path.stem / f"{plain}.json"


@contextmanager
def _options_of(request: pytest.FixtureRequest) -> Iterator[dict[str, Any]]:
    """From the markers that have the fixture's name. The nearest to the test has the last word."""
    markers = list(request.node.iter_markers(request.fixturename))[::-1]
    with _without_traceback(TypeError, ValueError, AnthropicError):
        if any(marker.args for marker in markers):
            raise TypeError(f"The marker {request.fixturename} takes its options by name.")
        yield {name: value for marker in markers for name, value in marker.kwargs.items()}


@contextmanager
def _without_traceback(*kinds: type[Exception]) -> Iterator[None]:
    from thinwire.simulator.verdict import FaultsFound

    kinds += (FaultsFound,)
    try:
        yield
    except kinds as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


class _TestFailed(Exception):
    """A fixture is not told of a failure. This tells the stand-in, which then keeps nothing."""


class _Judge:
    """Fails the test itself for the faults so far. Later ones can only be errors at teardown."""

    def __init__(self, stand_in: StandIn) -> None:
        self._stand_in = stand_in
        self.outcomes: set[str] = set()
        """There are several if the test has subtests."""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.outcomes.add(report.outcome)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        from thinwire.simulator.verdict import failing_on

        outcome = yield
        try:
            with _without_traceback(), failing_on(self._stand_in.faults):
                outcome.get_result()
        except BaseException as error:
            outcome.force_exception(error)


@contextmanager
def _during_test(
    stand_in: StandIn, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[str]:
    from thinwire.testing.blocks import standing_in
    from thinwire.testing.diversion import VARIABLES

    plugins, judge = request.config.pluginmanager, _Judge(stand_in)
    if plugins.has_plugin("thinwire-judge"):
        pytest.fail("A test takes thinwire_simulator or thinwire_recording, not both.", False)
    for name in VARIABLES:  # so that undoing the test's own changes ends with these, not with ours
        was_set = name in os.environ
        monkeypatch.setenv(name, os.environ.get(name, ""))
        if not was_set:
            del os.environ[name]
    plugins.register(judge, "thinwire-judge")
    request.addfinalizer(lambda: plugins.unregister(judge))
    with (
        suppress(_TestFailed),
        _without_traceback(),
        standing_in(stand_in, _urls_at_import) as url,
    ):
        yield url
        if "failed" in judge.outcomes or "passed" not in judge.outcomes:
            raise _TestFailed
