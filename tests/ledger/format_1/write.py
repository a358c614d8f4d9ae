"""How the files beside this one were written: `python -m tests.ledger.format_1.write`.

The first release serves a little traffic on each store, and is killed with a stream open. Its
ledger is kept as it then is, with what that release itself reports of it. Don't write them again:
their worth is that no later code has touched them.
"""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.gateway import Gateway, sha256
from tests.support.redis import RedisServer
from tests.support.release import release_environment
from tests.support.upstream import DROP, HANG, Upstream, json_reply, stream_reply

HERE = Path(__file__).parent
LIMITS = {"usd_per_month": 50, "tokens_per_day": 10**6, "requests_per_minute": 5}
SETTINGS = {
    "name": "support-bot",
    "key": LIMITS,
    "keys": {"café team: 2": {"sha256": sha256("second"), "usd_per_day": 5}},
    "total": {"usd_per_month": 100},
}
USAGE = dict(zip(wire.TOKEN_COUNTS, (1100, 220, 3300, 44_000), strict=True))


def serve_and_die(gateway, upstream, env):
    """Gives the release's own reports."""
    upstream.script(stream_reply(wire.start(), HANG))
    gateway.configure(upstream.url, **SETTINGS, budgets={"lease_s": 1})
    with gateway.open_stream():  # this one lapses
        gateway.process.kill()
    gateway.process = None
    gateway.configure(upstream.url, **SETTINGS, budgets={"lease_s": 600})
    eventually(lambda: gateway.metric("thinwire_budget_held") == 0)
    upstream.script(
        json_reply(wire.message(usage=USAGE)),
        json_reply(wire.message(model="claude-opus-5-5", usage=USAGE)),
        stream_reply(wire.start(input_tokens=70), wire.text("cut short"), DROP),
        json_reply(wire.message(usage=USAGE | {"output_tokens": 7})),
        stream_reply(wire.start(), HANG),
    )
    for _ in range(3):
        assert gateway.send().status == 200
    assert gateway.send(headers={"x-api-key": "second"}).status == 200
    with gateway.open_stream():  # this one stays open
        gateway.process.kill()

    def usage(*options):
        return run("usage", "--config", gateway.config, *options, env=env).stdout

    return {
        "time_s": time.time(),
        "by key": json.loads(usage("--json")),
        "by key, model and day": json.loads(usage("--json", "--by", "key,model,day")),
    }


with tempfile.TemporaryDirectory() as scratch, Upstream() as upstream:
    folder = Path(scratch)
    env = release_environment(folder)
    gateway = Gateway(folder / "sqlite", env=env, ledger="sqlite:///ledger.db")
    reports = {"sqlite": serve_and_die(gateway, upstream, env)}
    with closing(sqlite3.connect(gateway.folder / "ledger.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(gateway.folder / "ledger.db", HERE)
    with RedisServer(folder) as server:
        gateway = Gateway(folder / "redis", env=env, ledger=server.url)
        reports["redis"] = serve_and_die(gateway, upstream, env)
        server.client.save()
    shutil.copy(folder / "dump.rdb", HERE)
    (HERE / "reports.json").write_text(json.dumps(reports, indent=1) + "\n")
