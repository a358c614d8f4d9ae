"""Who sent a request. Nothing here reads the body.

identify.py    `identify` finds the `Caller`, and `verify` refuses one who has no valid key
keys.py        which key a secret stands for
addresses.py   the caller's address, as seen through trusted proxies

A new way to authenticate is a module beside keys.py, and a call to it in `identify`. It is given
the caller's secret, and makes a `ServiceKey` with `service_key`, or raises `Refused` to say why
not. That key's name is its scope in the ledger, so give it a prefix that no configured key has.
"""
