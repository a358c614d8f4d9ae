"""What is wrong now, the worst first. Each alarm leads to the rows behind it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Final, Literal, NamedTuple

from thinwire.common.wording import counted
from thinwire.gateway.admin.console import words
from thinwire.gateway.admin.console.health import UpstreamHealth
from thinwire.gateway.admin.console.look import Look
from thinwire.gateway.admin.console.spending import NOTHING, Spending
from thinwire.gateway.admin.console.states import is_used_up, lately
from thinwire.gateway.observe.pulse import Pulse
from thinwire.gateway.observe.troubles import RefusalCount
from thinwire.ledger.records import TOTAL, kind_of, name_of
from thinwire.ledger.standing import Budget

_MOST_OF_A_KIND: Final = 4
_NEARLY: Final = 0.9
_MISSED_FOR_S: Final = 600


class Alarm(NamedTuple):
    level: Literal["bad", "warn"]
    headline: str
    detail: str = ""
    link: str = ""


def of_workers(look: Look, pulses: list[Pulse]) -> Iterator[Alarm]:
    running, link = [pulse.vitals for pulse in pulses if pulse.is_running], look.link("upstreams")
    for problem in {problem: None for each in running for problem in each.config_problems}:
        yield Alarm("bad", "Part of the config file is not in force", problem, link)
    for name, fault in {n: f for each in running for n, f in each.issuer_faults.items()}.items():
        detail = f"Only the last good ones serve: {fault}."
        yield Alarm("bad", f"The signing keys of {name} can't be fetched", detail, link)
    if (unsettled := sum(each.unsettled for each in running)) and look.ledger_fault:
        headline = f"The cost of {counted(unsettled, 'request')} is waiting for the ledger"
        yield Alarm(
            "warn",
            headline,
            "It is counted when the ledger is back, unless its worker stops first.",
            link,
        )
    silent = [p for p in pulses if not (p.is_running or p.has_stopped)]
    if silent := [pulse for pulse in silent if look.now_s - pulse.at_s < _MISSED_FOR_S]:
        detail = "One that is killed, or that can't reach the ledger, leaves this page incomplete."
        yield Alarm("warn", f"{counted(len(silent), 'worker')} stopped reporting", detail, link)


def of_upstreams(look: Look, upstreams: list[UpstreamHealth]) -> Iterator[Alarm]:
    for each in upstreams:
        if each.condition in ("failing", "unreachable", "troubled"):
            level: Literal["bad", "warn"] = "warn" if each.condition == "troubled" else "bad"
            state = "has errors" if each.condition == "troubled" else f"is {each.condition}"
            yield Alarm(level, f"Upstream {each.name} {state}", each.why, look.link("upstreams"))


def of_refusals(look: Look, refusals: list[RefusalCount]) -> list[Alarm]:
    """Keys that meet one limit share an alarm. A stranger's wrong key is no alarm."""
    groups, alarms = defaultdict[tuple[str, str, str], list[RefusalCount]](list), []
    for each in lately(refusals, look.now_s):
        if each.key or each.reason in ("ledger", "issuer", "busy"):
            groups[each.scope or each.key, each.reason, each.limit].append(each)
    for first, *others in groups.values():
        keys, both = {each.key for each in (first, *others)}, (first, *others)
        who = f"{len(keys):,} keys have" if len(keys) > 1 else f"{first.key or 'A caller'} has"
        count = counted(sum(each.requests for each in both), "refusal")
        since = words.moment(min(each.first_s for each in both))
        detail = (
            f"{words.refusal(first)}. {count} since {since}, the latest {words.ago(first.last_s)}."
        )
        owner = first.scope if len(keys) > 1 else first.key
        link = look.link_to_scope(owner) if owner not in ("", TOTAL) else look.link("refusals")
        alarms.append(Alarm("warn", f"{who} been refused", detail, link))
    return _first_few(alarms, "refusals", look.link("refusals"))


def of_budgets(
    look: Look, budgets: list[Budget], month: Spending | None, to_come: Callable[[Spending], float]
) -> list[Alarm]:
    """For a team or the total, also one that this month's pace would use up."""
    alarms, teams = list[Alarm](), month.by("team") if month else {}
    for budget in sorted(budgets, key=lambda each: (kind_of(each.key) == "key", -each.share)):
        kind, end = kind_of(budget.key), 0.0
        if month and kind != "key" and budget.name == "usd_per_month":
            part = month if kind == "total" else teams.get(name_of(budget.key), NOTHING)
            end = budget.used + to_come(part)
        if not budget.limit or (budget.share < _NEARLY and end <= budget.limit):
            continue
        show = look.usd if budget.unit == "usd" else words.number
        state = "is used up" if budget.share >= 1 else f"is {budget.share:.0%} used"
        detail = f"{show(budget.used)} of {show(budget.limit)} is spent. "
        detail += f"It resets {words.ahead(budget.resets_s)}."
        if budget.share < _NEARLY:
            state, detail = (
                "will not last the month",
                f"At this pace it reaches {look.usd(end)}. {detail}",
            )
        level: Literal["bad", "warn"] = "bad" if is_used_up(budget) and kind != "key" else "warn"
        headline = f"The {words.limit(budget.name)} of {words.scope(budget.key)} {state}"
        alarms.append(Alarm(level, headline, detail, look.link_to_scope(budget.key)))
    return _first_few(alarms, "budgets", look.link("keys", sort="-fullest"))


def of_prices(look: Look, month: Spending) -> Iterator[Alarm]:
    guessed = {e.model for sheet in month.sheets for e in sheet.lines if e.spend.estimated_requests}
    if models := sorted(m for m in guessed if m != "other" and not look.config.prices.find(m)):
        headline = f"No price is known for {', '.join(models[:8])}"
        detail = "That spend is estimated. Add it under `[prices]`."
        yield Alarm("warn", headline, detail, look.link("spend", by="model"))


def _first_few(alarms: list[Alarm], about: str, link: str) -> list[Alarm]:
    if len(alarms) <= _MOST_OF_A_KIND + 1:
        return alarms
    more = Alarm("warn", f"{len(alarms) - _MOST_OF_A_KIND:,} more warnings about {about}", "", link)
    return [*alarms[:_MOST_OF_A_KIND], more]
