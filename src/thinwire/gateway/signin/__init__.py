"""The routes that need no key: signing in, renewing a session, and swapping a workload's token.

app.py        finds the route, limits its size and its rate, and audits what is refused
visit.py      one such request, and what its handler may use
endpoints.py  the OAuth endpoints, which programs call
browser.py    the pages, which people see; page.html is their template
cookies.py    what those pages and the console keep in a browser
devices.py    a sign-in that is under way, from its code to its approval
sessions.py   a person's session, from that approval to its end
oidc.py       our side of the provider's authorization code flow
sealing.py    keeps the provider's refresh token unreadable in the ledger

Authlib and `cryptography` are slow to load, so `app.py` is imported only if there are issuers.
"""
