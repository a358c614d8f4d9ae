"""What a request may cost, and what it did cost. The limits themselves are the ledger's.

worst_case.py   the most that a request can cost
hold.py         sets that much aside, which gives `Held`, or refuses
refusals.py     the 429 for a hold that does not fit
meter.py        reads the usage out of the reply as it passes
settle.py       prices that usage, and swaps the hold for it
bookkeeper.py   renews this worker's leases, and retries what the ledger did not answer
"""
