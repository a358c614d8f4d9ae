"""Finds the money that missed prompt caches cost, for the gateway and for `cache explain`.

A reply's usage decides whether tokens were paid for again, and how many. Hashes of the request's
parts only say why and where. docs/savings.md has the rules in words.

finder.py       `WasteFinder`, which is shown each request once it is over. Start here
fingerprint.py  a request as hashes and sizes, with none of its text
rows.py         makes those, for the parts that an earlier request did not have
sighting.py     a request with its usage, and a `Waste`
lineage.py      remembers requests, and finds the one that a new one should have read from
turns.py        judges a turn against the one before it in its conversation
openings.py     judges any other request against those that began alike
runs.py         holds back what is waste only if it keeps happening
signs.py        evidence that a key does read the cache, which workers share
causes.py       each cause's name, meaning and remedy
savings.py      adds waste up into the rows of the report
logged.py       makes a sighting of an audit line
replay.py       shows the finder an audit log
pairs.py        a row of `thinwire cache explain`
"""
