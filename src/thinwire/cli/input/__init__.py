"""What commands are given. Files of requests are read through `bulk/reading/`.

options.py       the options that several commands take
single.py        reads a file that must hold exactly one request, value or saved document
places.py        finds a path's line and column, and writes a value back in the file's style

These each serve one command:

checking.py      `check`: takes files through the checker, and writes repairs back
bulk_rows.py     `run`: adds a file's rows to a job, and reports their faults
prompt.py        `ask`: makes a request from an argument, a file or stdin
cache_pairs.py   `cache explain`: pairs the requests of two files, or of a log
old_requests.py  `migrate request`: reads the requests or the prompt to convert
"""
