import pytest

from tests.cli.input.samples import LINE, PRETTY, REQUEST, entries
from thinwire.bulk.reading.text import InputError, read_text
from thinwire.cli.input.single import read_json, read_request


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


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="absent: can't be read"):
        read_json(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        read_json(tmp_path)


@pytest.mark.parametrize("text", [LINE, PRETTY])
def test_input_past_the_limit_is_refused(save, monkeypatch, text):
    monkeypatch.setattr("thinwire.bulk.reading.text.MAX_DOCUMENT_CHARS", 50)
    with pytest.raises(InputError, match="over 50 characters"):
        read_json(save(text))
