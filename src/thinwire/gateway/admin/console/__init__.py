"""The console: pages that answer an operator's questions. It only reads.

site.py        which page a path is, and what is shown when one can't be. Start here
look.py        one look at one page: its query, and what it may read
sources.py     each report that the pages read from the ledger
snapshots.py   keeps a copy of any report that is too large to make while someone waits
spending.py    spend by key, team and model over some days or months, and where it is heading
health.py      how each upstream is doing, by what all of the workers say
states.py      whether a key works, and if not why
alarms.py      what is wrong now
listing.py     searches, sorts and pages a table
charts.py      lays out a bar chart
words.py       how amounts, times and causes are written
rendering.py   fills in templates/, and says what a page may load
pages/         what each page shows
"""
