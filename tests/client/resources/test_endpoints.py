"""The endpoints other than messages."""

import pytest

import thinwire
from tests.support import wire


def test_models_batches_and_files(connect, simulator, tmp_path):
    client = connect(simulator)
    ids = [model.id for model in client.models.list(limit=3)]
    assert len(ids) == len(set(ids)) > 10
    assert client.models.retrieve("claude-haiku-4-5").id == "claude-haiku-4-5-20251001"
    assert client.messages.count_tokens(model=wire.MODEL, messages=wire.request()["messages"])

    entries = [{"custom_id": name, "params": wire.request(name)} for name in ("a", "b")]
    batch = client.messages.batches.create(requests=entries)
    results = {
        r.custom_id: r.result.message.text for r in client.messages.batches.results(batch.id)
    }
    assert results["b"].endswith(": b")
    assert client.messages.batches.delete(batch.id).id == batch.id

    (tmp_path / "notes.txt").write_text("hello")
    uploaded = [client.files.upload(file=tmp_path / "notes.txt") for _ in range(3)]
    assert (uploaded[0].filename, uploaded[0].size_bytes) == ("notes.txt", 5)
    assert {file.id for file in client.files.list(limit=2)} == {file.id for file in uploaded}
    client.files.delete(uploaded[0].id)
    with pytest.raises(thinwire.NotFoundError):
        client.files.retrieve_metadata(uploaded[0].id)
