import json

from thinwire.bulk.reading.passages import InputFile

REQUEST = {"model": "m", "max_tokens": 5, "messages": [{"role": "user", "content": "é\u2028😀"}]}
LINE = json.dumps(REQUEST, ensure_ascii=False)
PRETTY = json.dumps(REQUEST, ensure_ascii=False, indent=2)


def entries(path):
    with InputFile(path) as file:
        return list(file.entries(print))
