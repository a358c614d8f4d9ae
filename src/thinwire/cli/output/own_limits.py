"""How `thinwire whoami` shows a key."""

from datetime import datetime

from thinwire.cli.output.terminal import bar, print_table, show
from thinwire.diagnosis.own_key import OwnBudget, OwnKey, OwnLimit
from thinwire.ledger.standing import dollars


def print_own_limits(own: OwnKey) -> None:
    show(f"Key      {own.key}")
    if own.team:
        show(f"Team     {own.team}")
    show(f"Models   {'any' if own.models is None else ', '.join(own.models) or 'none'}")
    if own.expires:
        show(f"Expires  {_local(own.expires)}")
    for rate in own.rates:
        show(f"Rate     {_name(rate)} {rate.limit:,.0f}")
    if not own.budgets:
        show("Budgets  none")
        return
    show()
    headings = ("Budget", "", "Spent", "Left", "Limit", "Held", "Enforced", "Resets")
    print_table(headings, map(_row, own.budgets))


def _name(limit: OwnLimit) -> str:
    return limit.name if limit.scope == "key" else f"{limit.name} ({limit.scope})"


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def _row(budget: OwnBudget) -> list[str]:
    shown = dollars if budget.name.startswith("usd") else "{:,.0f}".format
    amounts = (budget.spent, max(budget.limit - budget.spent, 0), budget.limit, budget.held)
    share = budget.spent / budget.limit if budget.limit else 1
    return [
        _name(budget),
        bar(share),
        *map(shown, amounts),
        budget.enforce,
        _local(budget.resets_at),
    ]
