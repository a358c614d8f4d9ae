"""The admin port's token, and its status page."""

import re

import urllib3

from tests.support import wire
from tests.support.browser import chromium
from tests.support.gateway import HTTP


def test_the_admin_port_takes_its_token_or_only_loopback_names(new_gateway, gateway, upstream):
    open_url = gateway.configure(upstream.url).admin_url
    assert HTTP.request("GET", open_url, headers={"host": "example.com"}).status == 403
    guarded = new_gateway(admin_token_env="TOKEN", env={"TOKEN": "t0ken"}).configure(upstream.url)
    offers = [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer t0ken"}]
    offers.append(urllib3.make_headers(basic_auth="any:t0ken"))
    statuses = [HTTP.request("GET", guarded.admin_url, headers=offer).status for offer in offers]
    assert statuses == [401, 401, 200, 200]


def test_the_status_page_in_a_browser(new_gateway, simulator, tmp_path):
    name = "<script>document.title='x'</script>"
    gateway = new_gateway().configure(simulator.url, name=name, key={"usd_per_day": 0.01})
    gateway.send(wire.request(surprise=1))
    gateway.send(wire.request(max_tokens=100_000))
    page = chromium(tmp_path, "--dump-dom", gateway.admin_url)
    for shown in (
        "<title>thinwire status",
        "&lt;script&gt;",
        "of $0.01",
        "unknown-field",
        ">budget<",
    ):
        assert shown in page
    assert page.count("<rect") == 3
    assert not re.search(r"<script|(src|href)=\"(?!data:)", page)
