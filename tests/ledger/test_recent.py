"""Boards and records, on both ledgers."""

import pytest

from thinwire.ledger import open_ledger
from thinwire.ledger.records import StoredRecord

pytestmark = pytest.mark.anyio


@pytest.fixture
async def ledger(ledger_url):
    opened = open_ledger(ledger_url)
    yield opened
    await opened.close()


def record(number, key="a key", failed=False):
    return StoredRecord(f"id{number:04}", failed, key, f"other{number}", b"%d" % number)


async def test_a_boards_entries_are_set_replaced_and_removed(ledger):
    await ledger.post("one", {"a": b"1", "b": b"\xff\0", "c": b"3"}, 60)
    await ledger.post("one", {"a": b"4", "c": b""}, 60)
    assert await ledger.posts("one") == {"a": b"4", "b": b"\xff\0"}
    assert await ledger.posts("one", "a", "z") == {"a": b"4"}
    assert await ledger.posts("two") == {}


async def test_records_are_listed_by_key_and_found_by_either_id(ledger):
    records = [record(n, ["a", "a b"][n % 2], failed=n == 4) for n in range(8)]
    for _ in range(2):
        await ledger.add_records(records, 60)
    assert await ledger.records(False, None, "~", 3) == [b"7", b"6", b"5"]
    assert await ledger.records(False, "a", "id0006", 9) == [b"2", b"0"]
    assert await ledger.records(True, None, "~", 9) == [b"4"]
    found = [await ledger.find_record(id) for id in ("id0003", "other4", "id", "")]
    assert found == [b"3", b"4", None, None]


async def test_trimming_keeps_the_newest_and_leaves_nothing_of_the_rest(ledger):
    await ledger.add_records([record(n, failed=n < 2) for n in range(1200)], 60)
    while await ledger.trim_records(3, "id0000"):
        pass
    assert await ledger.records(False, "a key", "~", 9) == [b"1199", b"1198", b"1197"]
    assert await ledger.records(True, None, "~", 9) == [b"1"]
    assert [await ledger.find_record(id) for id in ("id0000", "other5")] == [None, None]
