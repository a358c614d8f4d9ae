"""Files of requests, as bulk jobs and every command read them. A name of `-` is stdin.

A file's text is cut into *passages*, each with one JSON value. A passage holds *entries*: the
requests in that value.

text.py          opens a file and decodes its text; `InputError`
passages.py      cuts JSON or JSON Lines into passages; `InputFile` streams any number of requests
json_syntax.py   the JSON decoder, and advice for each kind of syntax error
entries.py       takes requests out of an audit line, a batch or a list
kinds.py         tells a request from tools, and both from any other JSON
"""
