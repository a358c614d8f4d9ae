"""Sending a request on, and passing the answer back.

routing.py        which upstreams and models can serve a request, and in what order
send.py           tries those in turn, and gives the `Answer` that the caller should have
errand.py         what is to be sent, and the ways that it has left
breaker.py        skips an upstream that keeps failing, or one of its rate limits that is used up
retry_budget.py   stops failover from multiplying the load in an outage
bridge.py         fits the betas to a cloud, and learns from its refusals
attempt.py        one try at one upstream
attempts.py       what is known of the tries so far
outgoing.py       the request that goes upstream
knock.py          tells whether an idle upstream takes connections
relay.py          passes the answer to the caller
model_list.py     makes `/v1/models` show what a key may use, aliases included
batch_links.py    points a batch's `results_url` at this gateway

How to reach an upstream, such as its URL and its credentials, is in `thinwire/platforms/`.
"""
