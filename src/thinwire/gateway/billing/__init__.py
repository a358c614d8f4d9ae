"""What a request may cost, and what it did cost. The limits themselves are the ledger's.

memory.py       what earlier replies taught us about this request, which gives `Known`
sizing.py       the most that it can cost, and what it is likely to
hold.py         sets that much aside, which gives `Held`, or refuses
refusals.py     the 429 for a hold that does not fit
notices.py      the headers by which Claude Code shows a budget
meter.py        reads the usage out of the reply as it passes
chat_meter.py   the same, for a chat completion
estimate.py     the usage of a reply whose end we did not see
settle.py       prices the usage, and swaps the hold for it
bookkeeper.py   renews this worker's leases, and knows whether the ledger is down
backlog.py      the settlements that wait for it
own_limits.py   tells callers their own budgets
wording.py      amounts and times, for people
"""
