"""Bulk jobs: many requests, sent live or through batches, which resume after any interruption.

calls.py     `run`, `run_async` and `read_results`
job.py       a job from its first row to its last: the place to start reading
status.py    what a job reports, and its error
rows.py      checks a request, and makes a row of it
costs.py     what a request is likely to cost, and the most that it can
results.py   the results file, which is the record of what is done and what it cost
store.py     the rows, and the state that outlives a run, in SQLite
books.py     keeps those two in step, and holds spend under the cap
faults.py    whose fault an error is, and whether it may pass
live.py      sends rows one by one, and tries them again
lane.py      finds one model's rate limit, and keeps under it
batches.py   submits rows in batches, each once, and collects them
reading/     files of requests
"""

from thinwire.bulk.calls import read_results, run, run_async
from thinwire.bulk.status import BulkError, BulkStatus

__all__ = ["BulkError", "BulkStatus", "read_results", "run", "run_async"]
