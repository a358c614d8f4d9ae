import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinwire.cli.input.passages import InputFile
from thinwire.cli.input.single import read_json, read_request
from thinwire.cli.input.text import InputError, read_text

REQUEST = {"model": "m", "max_tokens": 5, "messages": [{"role": "user", "content": "é\u2028😀"}]}
LINE = json.dumps(REQUEST, ensure_ascii=False)
PRETTY = json.dumps(REQUEST, ensure_ascii=False, indent=2)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "requests.json"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def entries(path):
    with InputFile(path) as file:
        return list(file)


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_way_of_saving_gives_the_same_requests(save, bom, codec, newline):
    def saved(text):
        return save((bom + text.replace("\n", newline)).encode(codec))

    assert read_request(saved(PRETTY + "\n")).request == REQUEST
    found = entries(saved(f"\n{LINE}\n\n{LINE}"))
    assert [(entry.line, entry.request) for entry in found] == [(2, REQUEST), (4, REQUEST)]
    assert read_text(saved("é\nb\n")) == "é\nb\n"


@pytest.mark.parametrize("bad", [LINE[:30].encode(), b"a title", b"{", b'{"a": "caf\xe9"}'])
@pytest.mark.parametrize("position", [0, 1])
def test_a_bad_line_is_reported_and_the_rest_is_read(save, capsys, bad, position):
    lines = [LINE.encode()]
    lines.insert(position, bad)
    with InputFile(save(b"\n".join(lines))) as file:
        assert [entry.request for entry in file] == [REQUEST]
    assert file.unreadable == 1
    assert f"requests.json:{position + 1}: " in capsys.readouterr().err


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


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{\n "a": 1,\n}', r":[23]: .*a comma too many"),
        ('{\n // why\n "a": 1}', ":2: .*remove the comment"),
        ("{'a': 1}", ":1: .*straight double quotes"),
        ('{"a": True}', "not Python's words"),
        ('{"a": "C:\\dir"}', "backslash as two"),
        ('{"a": [1', "cut short"),
        ('{"a": NaN}', "NaN is not a number"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        pytest.param("1" * 5000, "digits", id="long"),
        (b'{\n"a": "caf\xe9"}', ":2: byte 0xe9 is not UTF-8"),
        ("{}".encode("utf-16") + b"x", "damaged UTF-16"),
        (" \n", "holds no request"),
        ("{}\n{}", "more than one request"),
        ("[]", "a request is a JSON object"),
        ('{"audit_version": 2}', "upgrade thinwire"),
    ],
)
def test_errors_name_the_place_and_the_remedy(save, content, expected):
    with pytest.raises(InputError, match=expected):
        read_request(save(content))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="absent: can't be read"):
        read_json(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        read_json(tmp_path)


@pytest.mark.parametrize("text", [LINE, PRETTY])
def test_input_past_the_limit_is_refused(save, monkeypatch, text):
    monkeypatch.setattr("thinwire.cli.input.text.MAX_DOCUMENT_CHARS", 50)
    with pytest.raises(InputError, match="over 50 characters"):
        read_json(save(text))


def test_a_lone_surrogate_is_kept(save):
    assert read_json(save(r'{"a": "\ud83d"}')) == {"a": "\ud83d"}


def test_audit_lines_are_unwrapped_or_counted(save):
    capture = {"endpoint": "count_tokens", "api_version": "2023-06-01", "betas": ["b"]}
    lines = [{"audit_version": 1}, {"audit_version": 1, **capture, "request": REQUEST}]
    with InputFile(save("\n".join(map(json.dumps, lines)))) as file:
        [entry] = file
    assert file.skipped == 1
    assert (entry.request, entry.line, entry.captured) == (REQUEST, 2, True)
    assert (entry.endpoint, entry.api_version, entry.betas) == (
        "count_tokens",
        "2023-06-01",
        ("b",),
    )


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
