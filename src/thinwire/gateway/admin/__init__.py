"""What operators read and do. None of it is on a request's path.

app.py             the admin port, and the console on the public one
access.py          who is asking, and whether they are an administrator
scrape.py          `/metrics`
api.py             finds an operation of `/admin/v1`
call.py            one call to it, and how an operation is declared
key_api.py         those on keys, sessions and budgets
report_api.py      those that report
openapi.py         describes them all
console/           the pages
reports.py         spend and budgets from the ledger, for the pages, the API and the commands
monthly_usage.py   a month's spend by key, team, label, model or day
rehearsal_report.py
                   what each model's successor would refuse, over some days
key_list.py        each key's state, and what it may do
key_audit.py       keys that can do more than they should
raises.py          adds to a budget, for the current period
receipts.py        tells a command what the gateways made of its edit
"""
