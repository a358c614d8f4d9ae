"""An agent that asks before a large refund. Try it against `thinwire simulate`.

Each command is a process of its own, and they share only the file `refund.json`:

    python approval_agent.py ask "Please refund order 7."
    python approval_agent.py approve        # or: approve 20, to change the amount
    python approval_agent.py deny "It is past the 30 days."
"""

import sys
from pathlib import Path

from thinwire import Client, Tool

FILE = Path("refund.json")


def refund(order: int, usd: float | None = None) -> str:
    """Give a customer their money back.

    Args:
        order: The order's number.
        usd: How much. Leave it out to refund the whole order.
    """
    print(f"Paid {usd or 'all'} for order {order}.")
    return "Refunded."


def is_large(call) -> bool:
    return call.input.get("usd") is None or call.input["usd"] > 50


def main(command: str, words: str = "") -> None:
    messages = Client().messages
    options = {"tools": [Tool(refund, needs_approval=is_large)], "checkpoint": FILE}
    if FILE.exists():
        loop = messages.tool_loop(state=FILE.read_text(), **options)
    else:
        loop = messages.tool_loop(
            model="claude-sonnet-5-5", max_tokens=1024, messages=[], max_usd=0.25, **options
        )

    if command == "ask":
        loop.messages.append({"role": "user", "content": words})
    elif not loop.pending:
        sys.exit("Nothing waits for approval.")
    elif command == "approve":
        call = loop.pending[0]
        loop.approve(call.id, input=call.input | {"usd": float(words)} if words else None)
    else:
        loop.deny(loop.pending[0].id, words)

    reply = loop.run()
    for call in loop.pending:
        print(f"Approve or deny: {call.name} {call.input}")
    print(f"{reply.text}\n{loop.stopped} after {loop.turns} turns, for {loop.cost}".strip())


if __name__ == "__main__":
    if sys.argv[1:2] not in (["ask"], ["approve"], ["deny"]):
        sys.exit(__doc__)
    main(*sys.argv[1:3])
