"""The gateway. It is run by `thinwire serve`, and has no Python interface.

Every request is a `Call` that `app` takes through the same phases:

    authenticate   access
    check          intake, inspection
    reserve        budget, bookkeeper
    forward        forward, upstreams
    relay          relay, meter
    settle         settle, audit        exactly once, whatever the exit
"""
