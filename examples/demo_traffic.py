"""A small company's traffic, for `demo.py`. Some of its services have faults worth finding."""

import itertools
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from thinwire.simulator import Cut, Error

SONNET, OPUS, HAIKU = "claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-4-5-20251001"
MARK = {"cache_control": {"type": "ephemeral"}}
OLD_VERSION = {"extra_headers": {"anthropic-version": "2023-06-01"}}
Requests = Iterator[dict]

SETTINGS = {
    "total": {"usd_per_month": 500},
    "teams": {
        "support": {"usd_per_month": 250, "labels": {"cost_center": "4711"}},
        "platform": {"usd_per_month": 300, "labels": {"cost_center": "2200"}},
        "growth": {"usd_per_day": 5, "labels": {"cost_center": "3050"}},
    },
    "rehearse": {HAIKU: SONNET},
}


def prose(topic: str, words: int) -> str:
    chosen = random.Random(topic).choices(("order", "refund", "policy", "index", "user"), k=words)
    return f"{topic}: {' '.join(chosen)}"


def ask(model: str, question: str, **fields: object) -> dict:
    messages = [{"role": "user", "content": question}]
    return {"model": model, "max_tokens": 1000, "messages": messages, **fields}


def conversations(model: str, system: Callable[[], str], turns: int, words: int) -> Requests:
    for number in itertools.count():
        history: list[dict] = []
        for turn in range(turns):
            history.append({"role": "user", "content": prose(f"{model} {number} {turn}", words)})
            yield ask(model, "", system=[{"type": "text", "text": system(), **MARK}], **MARK) | {
                "messages": history.copy(),
                "stream": True,
            }
            history.append({"role": "assistant", "content": prose(f"reply {turn}", 80)})


def support_bot() -> Requests:
    """It puts the time in its system prompt, so no turn reads the cache."""
    handbook = prose("Handbook", 12_000)
    return conversations(SONNET, lambda: f"It is {datetime.now(UTC)}. {handbook}", 5, 60)


def coding_agent() -> Requests:
    """It uses the cache well."""
    guide = prose("Guide", 15_000)
    return conversations(OPUS, lambda: guide, 12, 1500)


def document_search() -> Requests:
    """It sends the same long prompt with each question, and no cache marker."""
    manual = prose("Manual", 9000)
    return (ask(SONNET, f"Question {n}?", system=manual) for n in itertools.count())


def classifier() -> Requests:
    """It has a misspelt field at times, and a setting that its model's successor refuses."""
    for n in itertools.count():
        fields = {"stop_sequence": ["END"]} if n % 5 == 1 else {}
        yield ask(HAIKU, prose(f"Ticket {n}", 300), temperature=0.2, **fields, **OLD_VERSION)


def summariser() -> Requests:
    """Now and then it leaves a tool call without its result, or meets an upstream's fault."""
    call = {"type": "tool_use", "id": "toolu_1", "name": "fetch", "input": {}}
    for n in itertools.count():
        request = ask(SONNET, prose(f"Article {n}", 2500), stream=True)
        if n % 4 == 2:
            request["messages"] += [
                {"role": "assistant", "content": [call]},
                {"role": "user", "content": "Go on."},
            ]
        yield request | {"metadata": {"user_id": {5: "overloaded", 11: "cut"}.get(n % 16, "fine")}}


def experiment() -> Requests:
    """It soon uses up its budget."""
    return (ask(OPUS, prose(f"Trial {n}", 6000)) for n in itertools.count())


SERVICES: dict[str, tuple[Callable[[], Requests], dict]] = {
    "support-bot": (support_bot, {"team": "support", "usd_per_day": 12}),
    "classifier": (classifier, {"team": "support", "requests_per_minute": 600}),
    "coding-agent": (coding_agent, {"team": "platform", "usd_per_day": 10}),
    "document-search": (document_search, {"team": "platform"}),
    "summariser": (summariser, {"team": "growth"}),
    "experiment": (experiment, {"team": "growth", "usd_per_day": 0.25}),
}


def fault_for(request: dict) -> Error | Cut | None:
    """What the simulator does in place of its usual reply."""
    wanted = request.get("metadata", {}).get("user_id")
    return {"overloaded": Error(529), "cut": Cut(after_deltas=2)}.get(wanted)
