import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cli.input.samples import LINE, PRETTY, REQUEST, entries
from thinwire.bulk.reading.passages import InputFile


@pytest.mark.parametrize("bad", [LINE[:30].encode(), b"a title", b"{", b'{"a": "caf\xe9"}'])
@pytest.mark.parametrize("position", [0, 1])
def test_a_bad_line_is_reported_and_the_rest_is_read(save, bad, position):
    lines, errors = [LINE.encode()], []
    lines.insert(position, bad)
    with InputFile(save(b"\n".join(lines))) as file:
        assert [entry.request for entry in file.entries(errors.append)] == [REQUEST]
    assert file.unreadable == 1
    assert f"requests.json:{position + 1}: " in str(*errors)


@pytest.mark.parametrize(
    "text",
    [
        f"{PRETTY}\n{PRETTY}\n",
        f"[\n{LINE},\n{LINE}\n]",
        f"[\n{LINE}\n,\n{LINE}\n]",
        f"{LINE}\n\ufeff{LINE}\n",
        f"{LINE}\r{LINE}\r",
        json.dumps({"requests": [{"custom_id": name, "params": REQUEST} for name in "ab"]}),
    ],
)
def test_several_requests_in_other_layouts(save, text):
    assert [entry.request for entry in entries(save(text))] == [REQUEST, REQUEST]


PIECES = [
    LINE.encode(),
    PRETTY.encode(),
    b"\n",
    b"\r\n",
    b" ",
    b"{",
    b"]",
    b"\xe9",
    b"\xef\xbb\xbf",
]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join))
def test_the_passages_add_up_to_the_file(save, content):
    with InputFile(save(content)) as file:
        assert b"".join(file.encode(passage.text) for passage in file.passages()) == content
