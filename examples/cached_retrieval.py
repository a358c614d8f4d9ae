"""Questions about one long text, which is paid for in full only once."""

from thinwire import Client

HANDBOOK = "\n".join(f"Rule {n}: a parcel for zone {n} takes {n % 5 + 1} days." for n in range(300))
# What stays the same goes first, with the marker on its end. What varies goes after it.
SYSTEM = [
    {"type": "text", "text": "Answer from this handbook."},
    {"type": "text", "text": HANDBOOK, "cache_control": {"type": "ephemeral"}},
]

with Client() as client:
    for question in ("How long does zone 7 take?", "And zone 12?"):
        message = client.messages.create(
            model="claude-sonnet-5-5",
            max_tokens=200,
            system=SYSTEM,
            messages=[{"role": "user", "content": question}],
        )
        written, read = (
            message.usage.cache_creation_input_tokens,
            message.usage.cache_read_input_tokens,
        )
        print(f"{message.text}\n  wrote {written}, read {read}, {message.cost}")
