"""The caller's side of a request. No later phase needs to know ASGI.

connection.py   the caller's connection, and the limits on it
arrival.py      `Arrival`, the request's line and headers, which never changes
routes.py       the paths that are forwarded
receiver.py     reads the body, and notices when the caller leaves
responder.py    writes the response
refusal.py      `Refused`, which any phase raises to answer a request itself
"""
