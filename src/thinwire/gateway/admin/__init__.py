"""What operators read. None of it is on a request's path.

app.py           the admin port: its token, `/metrics` and the status page
status_page.py   fills in status.html
reports.py       spend and budgets from the ledger, for that page and for the commands
key_audit.py     keys that can do more than they should
"""
