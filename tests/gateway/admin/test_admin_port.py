"""The admin port's token."""

import urllib3

from tests.support.gateway import HTTP


def test_the_admin_port_takes_its_token_or_only_loopback_names(new_gateway, gateway, upstream):
    open_url = gateway.configure(upstream.url).admin_url
    assert HTTP.request("GET", open_url, headers={"host": "example.com"}).status == 403
    guarded = new_gateway(admin_token_env="TOKEN", env={"TOKEN": "t0ken"}).configure(upstream.url)
    offers = [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer t0ken"}]
    offers.append(urllib3.make_headers(basic_auth="any:t0ken"))
    statuses = [HTTP.request("GET", guarded.admin_url, headers=offer).status for offer in offers]
    assert statuses == [401, 401, 200, 200]
