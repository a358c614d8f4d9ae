"""Structured output."""

import dataclasses

import msgspec
import pydantic
import pytest

import thinwire
from tests.support import wire
from thinwire.simulator import Reply


@pytest.fixture
def client(connect, simulator):
    return connect(simulator, max_retries=0)


class Address(pydantic.BaseModel):
    city: str


@dataclasses.dataclass
class Plain:
    city: str


class Struct(msgspec.Struct):
    places: list[Plain]


class Model(pydantic.BaseModel):
    home: Address
    age: int = pydantic.Field(ge=0)


@pytest.mark.parametrize("kind", [Plain, Struct, Model])
def test_parse_gives_the_type_that_was_asked_for(client, kind):
    message = client.messages.parse(**wire.request(), output_format=kind)
    assert isinstance(message.parsed_output, kind)
    assert "parsed_output" not in message.to_dict()


def test_parse_never_passes_off_a_bad_reply(client, simulator):
    simulator.script(Reply('{"city": "x"}', stop_reason="refusal"), '{"city": 1}')
    for words in ("stopped with refusal", "Expected `str`"):
        with pytest.raises(thinwire.OutputError, match=words):
            client.messages.parse(**wire.request(), output_format=Plain)
    with pytest.raises(TypeError, match="dict"):
        client.messages.parse(**wire.request(), output_format=dict[str, int])
