import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import urllib3

from tests.support import wire
from tests.support.commands import eventually, free_port, run, running

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_every_alert_has_a_test_that_passes():
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    done = subprocess.run(
        ["promtool", "test", "rules", DEPLOY / "alerts_test.yml"], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    for alert in re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text()):
        assert (DEPLOY / "alerts_test.yml").read_text().count(f"alertname: {alert},") == 2


def test_every_dashboard_query_has_data_in_a_real_prometheus(new_gateway, simulator, tmp_path):
    gateway, port = new_gateway().configure(simulator.url, key={"usd_per_day": 5}), free_port()
    targets = [{"targets": [gateway.admin_url.removeprefix("http://")]}]
    job = {"job_name": "thinwire", "scrape_interval": "200ms", "static_configs": targets}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    dashboard = json.loads((DEPLOY / "grafana/dashboards/thinwire.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    options = (f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data")

    def answer(query):
        gateway.send(wire.request(stream=True, surprise=1))
        gateway.send(path="/v1/complete")
        fields = {"query": query.replace("$__rate_interval", "1m")}
        response = urllib3.request("GET", f"{url}/api/v1/query", fields=fields)
        found = response.json()["data"]["result"] if response.status == 200 else []
        return any(series["value"][1] != "NaN" for series in found)

    with running(
        "prometheus", *options, f"--web.listen-address=127.0.0.1:{port}", port=port
    ) as url:
        for query in queries:
            assert eventually(lambda query=query: answer(query), 40)
        names = set(re.findall(r"(?:thinwire|anthropic)_\w+", (DEPLOY / "alerts.yml").read_text()))
        assert [name for name in names if not answer(name)] == []


def test_the_compose_config_loads():
    assert run("keys", "list", "--config", DEPLOY / "gateway/thinwire.toml").returncode == 0
