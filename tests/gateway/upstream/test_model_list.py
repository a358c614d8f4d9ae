"""`/v1/models`, for a key that may use only some."""

import anthropic
import pytest

from tests.support import wire

OTHER = "claude-opus-5-5"


def test_the_model_list_is_filtered_across_pages(gateway, simulator):
    gateway.configure(simulator.url, key={"models": ["claude-haiku-*", wire.MODEL]})
    sdk = anthropic.Anthropic(base_url=gateway.url, api_key=gateway.secret)
    listed = [model.id for model in sdk.models.list(limit=1)]
    assert listed == [wire.MODEL, "claude-haiku-5-5", "claude-haiku-4-5-20251001"]
    with pytest.raises(anthropic.PermissionDeniedError):
        sdk.models.retrieve(OTHER)
