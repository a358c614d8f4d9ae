"""What commands print and write. Data goes to stdout, and remarks to stderr.

terminal.py    text, JSON, tables, remarks and the exit statuses
files.py       writes a file, or prints the change to it as a diff
findings.py    `check`: findings as text, JSON or GitHub annotations, and their totals
bulk.py        `run`: a job's plan, progress and end
stream.py      `trace`: a stream's headers, events and diagnosis
spend.py       `usage` and `keys raise`: spend and budgets
cache.py       `cache explain` and `savings`: what missed caches cost
record.py      `request`: one request's record
rehearsal.py   `rehearsal`: what each successor would refuse, and cost
own_limits.py  `whoami`: the caller's key
"""
