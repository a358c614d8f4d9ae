import pytest

from tests.bulk.jobs import Workspace
from thinwire.http.serving import serve_in_thread
from thinwire.simulator import Simulator


@pytest.fixture
def job(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("thinwire.bulk.faults._FIRST_BACKOFF_S", 0.0001)


@pytest.fixture(scope="session")
def mount():
    """Serves each app under a path of one server, which takes longer to stop than a test to run."""
    apps = []

    async def dispatch(scope, receive, send):
        _, index, path = scope["path"].split("/", 2)
        await apps[int(index)](scope | {"path": f"/{path}"}, receive, send)

    def mount(app):
        app.url = f"{url}/{len(apps)}"
        apps.append(app)
        return app

    with serve_in_thread(dispatch) as url:
        yield mount


@pytest.fixture
def simulate(mount):
    return lambda **options: mount(Simulator(**options))


@pytest.fixture
def simulator(simulate):
    return simulate()
