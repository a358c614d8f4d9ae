"""Who sent a request. Nothing here reads the body.

identify.py    `identify` finds the `Caller`, and `verify` refuses one who has no valid key
keys.py        which key a secret stands for
addresses.py   the caller's address, as seen through trusted proxies

A new way to authenticate is a module beside keys.py that turns a credential into a `ServiceKey`,
and a call to it in `identify`. The later phases need no change.
"""
