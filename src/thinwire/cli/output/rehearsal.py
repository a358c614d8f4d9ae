"""How `thinwire rehearsal` shows its report. It imports the gateway."""

from collections.abc import Iterator, Sequence

from thinwire.cli.output.terminal import print_table, show
from thinwire.common.wording import counted
from thinwire.gateway.config.successors import Move
from thinwire.gateway.rehearsal.scores import Score
from thinwire.ledger.standing import dollars


def print_scores(scores: Sequence[Score], idle: Sequence[Move], days: int) -> None:
    """`idle` are the lines of `[rehearse]` that no request has matched."""
    show(f"Requests {_window(days)}, as each model's successor would take them:\n")
    headings = ("Key", "Model", "Successor", "Requests", "Would fail", "Cost", "Cost there")
    print_table(headings, map(_row, scores))
    if any(score.estimated_requests for score in scores):
        show("~ includes requests whose cost is an estimate")
    for score in scores:
        if lines := [*_caveats(score), *_breaches(score)]:
            show(f"\n{score.key}, from {score.model} to {score.successor}:")
            show("\n".join(f"  {line}" for line in lines))
    if idle:
        show()
        _print_idle(idle, days)


def print_no_scores(idle: Sequence[Move], days: int) -> None:
    if idle:
        _print_idle(idle, days)
        show("A running gateway counts each request for it within a second or two.")
    else:
        show(f"Nothing was rehearsed {_window(days)}.")
        show("A model with a retirement date is rehearsed by default. For another, add this to")
        show('the config:\n\n[rehearse]\nclaude-opus-5-5 = "claude-opus-5-6"')


def _print_idle(idle: Sequence[Move], days: int) -> None:
    for model, successor in idle:
        show(f"No request for {model} was rehearsed against {successor} {_window(days)}.")


def _window(days: int) -> str:
    return "today (UTC)" if days == 1 else f"in the last {days} days"


def _row(score: Score) -> list[object]:
    about = "~" * bool(score.estimated_requests)
    would_fail: object = score.would_fail
    if score.sampled:
        would_fail = f"{score.would_fail:,} of {score.checked:,}" if score.checked else "unknown"
    costs = (about + dollars(usd) for usd in (score.usd, score.successor_usd))
    return [score.key, score.model, score.successor, score.requests, would_fail, *costs]


def _caveats(score: Score) -> Iterator[str]:
    if score.sampled:
        seen = counted(score.requests, "request")
        yield f"Sampled: {score.checked:,} of {seen} were checked. The costs are for all."
    if score.already_fail:
        yield f"Of those that would fail, {score.already_fail:,} fail on {score.model} too."
    if score.successor_usd_same_text != score.successor_usd:
        change = score.successor_usd_same_text / score.successor_usd - 1
        more = f"{abs(change):.0%} {'more' if change > 0 else 'fewer'}"
        yield f"The cost there is for the same tokens, but that model makes about {more} tokens"
        yield f"of the same text. That would cost about {dollars(score.successor_usd_same_text)}."


def _breaches(score: Score) -> Iterator[str]:
    kinds = {"error": score.rules, "repaired": score.repairs, "warning": score.warnings}
    for kind, rules in kinds.items():
        for code, rule in rules.items():
            yield f"{kind}[{code}] {counted(rule.requests, 'request')}, last at {rule.last_seen}"
            if places := ", ".join(filter(None, (rule.place, *rule.other_places))):
                yield f"  at {places}"
            yield from (f"  help: {help}" for help in (rule.help, *rule.other_help))
