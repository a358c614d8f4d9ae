"""A support bot with tools. Try it against `thinwire simulate`."""

from typing import Literal

from thinwire import Client

ORDERS = {1: "shipped", 2: "packing"}


def order_status(order_id: int) -> str:
    """Look up the status of an order."""
    return ORDERS[order_id]


def open_ticket(summary: str, urgency: Literal["low", "high"] = "low") -> dict:
    """Hand a problem over to the support team."""
    return {"ticket": 1042, "urgency": urgency, "summary": summary}


loop = Client().messages.tool_loop(
    model="claude-sonnet-5-5",
    max_tokens=1024,
    system="You help the customers of a shop. Look facts up, and never guess.",
    messages=[{"role": "user", "content": "Where is order 1?"}],
    tools=[order_status, open_ticket],
    max_turns=5,
    max_usd=0.25,
    on_text=lambda text: print(text, end="", flush=True),
)
loop.run()
print(f"\n{loop.stopped} after {loop.turns} turns, for {loop.cost}")
