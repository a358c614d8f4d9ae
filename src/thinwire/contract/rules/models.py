"""The model's id, and its limits."""

from collections.abc import Iterator
from datetime import date
from typing import Final

from thinwire.contract.cache.prompt import read_prompt
from thinwire.contract.edits import Fix, put, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import DOCUMENTED, PROBED, RECORDED
from thinwire.contract.view import UNKNOWN_MODEL, View
from thinwire.contract.wording import near_miss, shown
from thinwire.models.catalogue import catalogue
from thinwire.models.tokens import BYTES_PER_TOKEN

_LONG_BATCH_OUTPUT: Final = "output-300k-"


@rule("warning", on="model", evidence=RECORDED)
def unknown_model(view: View) -> Iterator[Fault]:
    """The model is not in the catalogue, so the rules that depend on it were skipped.

    The API answers 404 to an id that it doesn't know, but this one may be new. Ids match exactly.
    If it is not named as a Claude model, another server is taken to answer for it.
    To describe a new model, point `THINWIRE_MODELS` at a catalogue file.
    """
    if view.model is UNKNOWN_MODEL:
        name = shown(view.body["model"])
        guess = near_miss(name, catalogue())
        help = f"did you mean `{guess}`?" if guess else "check the id with `thinwire models list`"
        yield Fault(("model",), f"unknown model `{name}`", help, f"model: {name}")


def _retirement(view: View, verb: str) -> Fault:
    name, successor = view.body["model"], view.model.successor
    fix: Fix | None = None
    if successor:
        fix = unsafe(f"use {successor}", put(("model",), successor))
    message = f"{name} {verb} on {view.model.retires}"
    if successor:
        message += f"; its successor is {successor}"
    help = (
        f"move to {successor or 'a current model'}, "
        "after `thinwire rehearsal` or `thinwire check --model`"
    )
    return Fault(("model",), message, help, f"model: {name}", fix)


@rule("warning", on="model", fix="unsafe", evidence=f"{DOCUMENTED} {PROBED}")
def retired_model(view: View) -> Iterator[Fault]:
    """The model has been retired, and the API answers 404.

    It is a warning because a compatible server may still have it. The fix uses the successor.
    """
    if view.model.retires and view.model.is_retired(date.today()):
        yield _retirement(view, "was retired")


@rule("warning", on="model", fix="unsafe", evidence=DOCUMENTED)
def retiring_model(view: View) -> Iterator[Fault]:
    """The model has a retirement date.

    The fix uses the successor.
    """
    if view.model.retires and not view.model.is_retired(date.today()):
        yield _retirement(view, "retires")


def alias_fault(view: View) -> Fault:
    pinned = view.model.id
    message = f"{view.body['model']} is an alias, and can move to another model"
    return Fault(("model",), message, f"use {pinned}", fix=safe("pin it", put(("model",), pinned)))


@rule("warning", on="model", fix="safe", evidence=DOCUMENTED)
def model_alias(view: View) -> Iterator[Fault]:
    """The id is an alias, which can be pointed at another model.

    Ids from 4.6 on are pinned although they have no date. The fix uses the id behind the alias.
    """
    if view.body["model"] in view.model.aliases and not view.model.is_retired(date.today()):
        yield alias_fault(view)


@rule("error", on="max_tokens", fix="safe", evidence=f"{PROBED} {DOCUMENTED}", any_server=True)
def max_tokens_too_large(view: View) -> Iterator[Fault]:
    """`max_tokens` is over the model's limit.

    In a batch, the beta `output-300k-2026-03-24` raises the limit for most models before 5.6. Any
    other beta that may raise it makes this a warning. The fix uses the limit.
    """
    asked, limit = view.body["max_tokens"], view.model.max_output_tokens
    if limit and asked <= limit:
        return
    raised = view.model.batch_output_tokens if view.endpoint == "batch" else None
    if raised and view.has_beta(_LONG_BATCH_OUTPUT):
        limit = raised
    others = (beta for beta in view.betas or () if not beta.startswith(_LONG_BATCH_OUTPUT))
    may_be_raised = any(beta.startswith("output-") for beta in others) or (
        view.betas is None and asked <= (raised or 0)
    )
    if limit and asked > limit:
        yield Fault(
            ("max_tokens",),
            f"{view.model.id} writes at most {limit:,} tokens",
            f"set `max_tokens` to {limit} or less",
            f"max_tokens: {min(asked, 10**18)} > {limit}, which is the maximum allowed number of "
            f"output tokens for {view.model.id}",
            safe(f"set it to {limit}", put(("max_tokens",), limit)),
            sure=not may_be_raised,
        )


def may_be_too_long(view: View) -> bool:
    window = view.model.context_tokens
    return bool(window and view.size_bytes >= window * BYTES_PER_TOKEN)


@rule("warning", on="model", evidence=PROBED)
def prompt_too_long(view: View) -> Iterator[Fault]:
    """The input is probably larger than the model's context window.

    Only the API can count tokens, so this is an estimate. `max_tokens` does not count toward it.
    """
    window = view.model.context_tokens
    if not (window and may_be_too_long(view)) or "too-deep" in view.features:
        return
    if view.endpoint != "count_tokens" and (tokens := read_prompt(view.body).tokens) > window:
        yield Fault(
            ("messages",),
            f"the input is about {tokens:,} tokens, and {view.model.id} takes {window:,}",
            "trim or summarise the history; `count_tokens` gives the exact size",
            f"prompt is too long: {tokens} tokens > {window} maximum",
        )
