"""The one flow behind `check=` in the client, the SDK's middleware and the gateway."""

import json

import anthropic
import pytest

import thinwire
from tests.support import wire
from tests.support.upstream import json_reply
from thinwire.integrations.anthropic import ThinwireMiddleware

REPAIRABLE = wire.request(
    messages=[{"role": "system", "content": "Hi"}, *wire.request()["messages"]]
)
REPAIRED = wire.request(system="Hi")
HOPELESS = wire.request(messages=[])


@pytest.mark.parametrize("through", ["client", "middleware", "gateway"])
@pytest.mark.parametrize(
    ("mode", "request_", "sent"),
    [
        ("off", REPAIRABLE, REPAIRABLE),
        ("observe", REPAIRABLE, REPAIRABLE),
        ("reject", REPAIRABLE, None),
        ("repair", REPAIRABLE, REPAIRED),
        ("repair", HOPELESS, None),
    ],
)
def test_a_mode_means_the_same_everywhere(gateway, upstream, through, mode, request_, sent):
    upstream.script(json_reply(wire.message()))
    if through == "gateway":
        gateway.configure(upstream.url, key={"check": mode})
        client = thinwire.Client(base_url=gateway.url, api_key=gateway.secret, check="off")
    elif through == "client":
        client = thinwire.Client(base_url=upstream.url, api_key="k", check=mode)
    else:
        middleware = [ThinwireMiddleware(mode)]
        client = anthropic.Anthropic(base_url=upstream.url, api_key="k", middleware=middleware)
    if sent is None:
        with pytest.raises(thinwire.BadRequestError) as caught:
            client.messages.create(**request_)
        assert thinwire.check(request_)[0].api_message in str(caught.value)
    else:
        client.messages.create(**request_)
    assert [json.loads(each.body) for each in upstream.requests] == ([sent] if sent else [])
