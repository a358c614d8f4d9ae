import json

from tests.cli.input.samples import REQUEST
from thinwire.bulk.reading.passages import InputFile


def test_audit_lines_are_unwrapped_or_counted(save):
    capture = {"endpoint": "count_tokens", "api_version": "2023-06-01", "betas": ["b"]}
    lines = [{"audit_version": 1}, {"audit_version": 1, **capture, "request": REQUEST}]
    with InputFile(save("\n".join(map(json.dumps, lines)))) as file:
        [entry] = file.entries(print)
    assert file.skipped == 1
    assert (entry.request, entry.line, entry.captured) == (REQUEST, 2, True)
    assert (entry.endpoint, entry.api_version, entry.betas) == (
        "count_tokens",
        "2023-06-01",
        ("b",),
    )
