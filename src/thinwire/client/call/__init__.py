"""One call, from a method's arguments to its last attempt.

settings.py   the client's options, with their defaults
manner.py     what `Anthropic` does otherwise
options.py    the options of one call
core.py       arguments become a request
body.py       its JSON is encoded, checked and perhaps repaired
exchange.py   it is sent, and sent again if it may be
pacing.py     after a 429, all the calls of a client slow down together
observer.py   the hook for metrics and tracing
"""
