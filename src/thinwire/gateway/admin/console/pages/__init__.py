"""What each page shows. A page is a function of a `Look`, and has a template of its name.

now.py        the overview, and the upstreams
spend.py      spend by team, key or model, and its CSV
callers.py    keys and teams, all and one
requests.py   recent requests, all and one
counts.py     savings, findings, refusals, the checker's misses and the rehearsal
own.py        the page of someone who is no administrator
"""
