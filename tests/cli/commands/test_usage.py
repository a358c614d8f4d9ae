import csv

from tests.support import wire
from tests.support.commands import run


def test_usage_as_csv_and_as_tables(new_gateway, simulator):
    gateway = new_gateway().configure(simulator.url, name="=SUM(A1)", key={"usd_per_day": 1})
    gateway.send()
    config = ("--config", gateway.config)
    (row,) = csv.DictReader(
        run("usage", *config, "--csv", "--by", "key,model,day").stdout.splitlines()
    )
    assert (row["key"], row["model"], row["requests"]) == ("'=SUM(A1)", wire.MODEL, "1")
    assert "usd_per_day  [...................." in run("usage", *config).stdout
