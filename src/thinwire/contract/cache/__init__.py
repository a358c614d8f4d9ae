"""The prompt cache's rules, for `thinwire cache explain`, `waste/` and the simulator.

prompt.py   reads a request as the cache does: a row of parts, each keyed by all that precedes it
sizes.py    estimates the tokens of a tool or a content block
store.py    keeps the cached prefixes, and works out what a request would read and write
explain.py  says why one request did not read what an earlier one cached
"""
