"""Who sent a request. Nothing here reads the body.

identify.py       `identify` finds the `Caller`, and `verify` refuses one who has no valid key
addresses.py      the caller's address, as seen through trusted proxies
keyring.py        which key a secret stands for. It asks the file, and these two:
stored_keys.py    the keys that are in the ledger
tokens.py         the holder of a token, with the help of the rest
signed_tokens.py  verifies an issuer's token
providers.py      keeps each issuer's signing keys
own_tokens.py     the tokens that this gateway gives out
grants.py         what the holder of some claims may do
revocations.py    the sessions and tokens that have been ended
holders.py        the grant that each token's holder last had, for reports

However callers prove who they are, the later phases see only a `ServiceKey`.
"""
