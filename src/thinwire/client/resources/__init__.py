"""The methods that a user calls: a module for each group of the API's endpoints.

messages.py, batches.py, models.py, files.py   the groups
base.py        what they have in common
twins.py       makes their sync methods from the async ones
arguments.py   the names and types of what they take
signatures.py  shows those to `help` and to notebooks
raw.py         `with_raw_response` and `with_streaming_response`
paging.py      lists
media.py       blocks from files
"""
