"""Conversations that use the prompt cache well, and ways to spoil them."""

import random
import secrets

from tests.support import wire
from tests.support.conversations import MARK, assistant, text, user


def prose(words, topic=None):
    """Without a topic it is new, so that no other test has cached it."""
    topic = topic or secrets.token_hex(4)
    chosen = random.Random(topic).choices(("order", "refund", "policy", "index", "user"), k=words)
    return f"{topic}: {' '.join(chosen)}"


def tools(count=4, topic="tool"):
    schema = {"type": "object"}
    return [
        {"name": f"t{n}", "description": prose(200, f"{topic} {n}"), "input_schema": schema}
        for n in range(count)
    ]


def conversation(turns=8, system=None, mark=MARK, words=300, **fields):
    """Each turn's request. The system prompt and the last message have a marker."""
    system, history, requests = system or prose(3000), [], []
    for _ in range(turns):
        history.append(user(prose(words)))
        own = {"system": [text(system, **mark)], "messages": history.copy(), **mark}
        requests.append(wire.request(**own, **fields))
        history.append(assistant(prose(40)))
    return requests


def questions(count=12, system=None, mark=MARK, **fields):
    """Requests of one turn each, which share a system prompt."""
    blocks = [text(system or prose(3000), **mark)]
    return [wire.request(prose(20), system=blocks, **fields) for _ in range(count)]


def with_a_clock(request, turn):
    first, *others = request["system"]
    return request | {"system": [first | {"text": f"It is 12:{turn:02}. {first['text']}"}, *others]}


def spoilt(requests, spoil):
    return [spoil(request, turn) for turn, request in enumerate(requests)]
