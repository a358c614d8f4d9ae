"""What is told about a request once it is over. Nothing here can change its course.

outcome.py      `Outcome`, all that is known about a request at its end
recorder.py     tells the metrics, the span, the audit log and the reports below
audit_line.py   the format of a line of the audit log
audit.py        writes the lines, off the event loop
capture.py      adds the bodies to a line, for a key that asks
redact.py       takes secrets and personal data out of a captured body
tallies.py      adds up counts, and takes them to the ledger
waste.py        counts what missed prompt caches cost
troubles.py     counts findings and refusals
record.py       what is kept of a recent request
recent.py       takes those records to the ledger, and reads them back
errors.py       words what went wrong at the upstreams
results.py      how attempts at each upstream have gone in the last hour
pulse.py        tells the other workers how this one is doing
misses.py       counts the API's refusals that the checker did not foresee
valueless.py    a refusal's wording, or a finding's place, with the caller's values taken out
vocabulary.py   the words that those may keep; words.txt has the plain ones
alerts.py       tells a webhook when a budget passes a threshold
"""
