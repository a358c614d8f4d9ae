"""How `thinwire usage` shows a month: as tables. It imports the gateway."""

from thinwire.cli.output.terminal import bar, print_table, show
from thinwire.gateway.admin.monthly_usage import AMOUNTS, MonthlyUsage
from thinwire.ledger.records import TOTAL, shown_scope
from thinwire.ledger.standing import Budget, dollars
from thinwire.models.prices import TOKEN_COUNTS


def print_spend_tables(usage: MonthlyUsage) -> None:
    groups, records, budgets, _ = usage
    total = dict.fromkeys(groups, "") | {name: sum(r[name] for r in records) for name in AMOUNTS}
    rows = [
        [
            *(record[name] for name in (*groups, "requests", *TOKEN_COUNTS)),
            "~" * bool(record["estimated_requests"]) + dollars(record["usd"]),
        ]
        for record in (*records, total | {groups[0]: "(all)"})
    ]
    headings = ("Requests", "Input", "Output", "Cache write", "Cache read", "Cost")
    print_table([*map(str.capitalize, groups), *headings], rows)
    if total["estimated_requests"]:
        show(f"~ includes {total['estimated_requests']:,} requests whose cost is an estimate")
    if budgets:
        show()
        headings = ("Key", "Budget", "", "Used", "Limit", "Held")
        print_table(headings, map(_budget_row, sorted(budgets)))


def _budget_row(budget: Budget) -> list[str]:
    amounts = map(budget.amount, (budget.used, budget.limit, budget.held))
    return [
        "(all)" if budget.key == TOTAL else shown_scope(budget.key),
        budget.name,
        bar(budget.share),
        *amounts,
    ]
