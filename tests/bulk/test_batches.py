"""No batch is submitted twice, whatever happens to its create."""

import json
from collections import deque

import pytest
from starlette.responses import Response

import thinwire
from tests.bulk.jobs import rows
from thinwire import bulk
from thinwire.simulator import Simulator


class Proxy:
    """Before a simulator. It answers the next creates with a status, and may still pass them on."""

    def __init__(self):
        self.simulator, self.creates = Simulator(), deque()

    async def __call__(self, scope, receive, send):
        if scope.get("method") != "POST" or not self.creates:
            return await self.simulator(scope, receive, send)
        status, is_passed_on = self.creates.popleft()

        async def discard(_):
            pass

        if is_passed_on:
            await self.simulator(scope, receive, discard)
        return await Response("", status, {"retry-after-ms": "1"})(scope, receive, send)


@pytest.fixture
def proxy(mount, monkeypatch):
    monkeypatch.setattr("thinwire.bulk.batches._APPEARS_WITHIN_S", 0)
    return mount(Proxy())


def sizes(simulator):
    """Of the batches that were made."""
    creates = (
        r for r in simulator.requests if (r.method, r.path) == ("POST", "/v1/messages/batches")
    )
    return [len(json.loads(each.body)["requests"]) for each in creates]


class Crash(Exception):
    pass


def crash_when(condition):
    def on_progress(status):
        if condition(status):
            raise Crash

    return on_progress


def leave_open(job, server, count):
    with pytest.raises(Crash):
        job.run(server, rows(count), batch=True, on_progress=crash_when(lambda s: s.open_batches))


@pytest.mark.parametrize(("limit", "value"), [("_MOST_ROWS", 4), ("_MOST_BYTES", 450)])
def test_rows_are_split_by_count_and_by_size(job, simulator, monkeypatch, limit, value):
    monkeypatch.setattr(f"thinwire.bulk.batches.{limit}", value)
    job.run(simulator, rows(10), batch=True)
    job.assert_answered(10)
    assert sizes(simulator) == [4, 4, 2]


@pytest.mark.parametrize(
    ("status", "is_made"), [(502, True), (502, False), (429, False), (529, False), (413, False)]
)
def test_a_create_that_fails_makes_one_batch_of_each_row(job, proxy, status, is_made):
    proxy.creates.append((status, is_made))
    job.run(proxy, rows(6), batch=True)
    job.assert_answered(6)
    assert sum(sizes(proxy.simulator)) == 6


@pytest.mark.parametrize("is_made", [True, False])
def test_another_jobs_batch_is_not_taken_for_a_lost_one(job, proxy, tmp_path, is_made):
    proxy.creates.append((504, is_made))
    with pytest.raises(Crash):
        job.run(proxy, rows(3), batch=True, on_progress=crash_when(lambda s: s.retries))
    client = thinwire.Client(base_url=proxy.url, api_key="any")
    bulk.run(rows(6)[3:], tmp_path / "other.jsonl", client=client, batch=True)
    job.run(proxy, rows(3), batch=True)
    job.assert_answered(3)
    assert sizes(proxy.simulator) == [3, 3]


def test_creates_that_keep_failing_stop_the_job(job, proxy):
    proxy.creates.extend([(529, False)] * 8)
    with pytest.raises(thinwire.OverloadedError):
        job.run(proxy, rows(2), batch=True)
    assert job.results == {}


def test_a_batch_that_was_half_collected_is_finished(job, simulator):
    with pytest.raises(Crash):
        job.run(simulator, rows(6), batch=True, on_progress=crash_when(lambda s: s.succeeded == 3))
    assert job.run(simulator, rows(6), batch=True).open_batches == 0
    job.assert_answered(6)
    assert sizes(simulator) == [6]


def test_a_live_run_collects_open_batches_and_sends_only_the_rest(job, simulator):
    leave_open(job, simulator, 4)
    job.run(simulator, rows(6))
    job.assert_answered(6)
    assert [each.path for each in simulator.requests].count("/v1/messages") == 2


def test_an_open_batch_counts_toward_the_cap(job, simulator):
    leave_open(job, simulator, 4)
    job.run(simulator, rows(6), max_usd=0.003)
    paths = [each.path for each in simulator.requests]
    assert paths.index("/v1/messages") > [path[-8:] for path in paths].index("/results")


def test_a_row_in_an_open_batch_may_not_be_edited(job, simulator):
    leave_open(job, simulator, 2)
    with pytest.raises(bulk.BulkError, match="row-1 has changed"):
        job.run(simulator, rows(2, max_tokens=99), batch=True)


@pytest.mark.parametrize("ending", ["expired", "canceled"])
def test_rows_that_never_ran_are_sent_by_the_next_run(job, simulate, simulator, ending):
    slow = simulate(batch_s=10**6)
    leave_open(job, slow, 3)
    if ending == "canceled":
        batches = thinwire.Client(base_url=slow.url, api_key="any").messages.batches
        batches.cancel(batches.list().data[0].id)
    slow.advance(10**6)
    assert job.run(slow, rows(3), batch=True).failed == 3
    assert list(job.results.values()) == [{"type": ending}] * 3
    job.run(simulator, rows(3), batch=True)
    job.assert_answered(3)


def test_a_batch_that_the_api_does_not_know_is_not_sent_again(job, simulate, simulator):
    leave_open(job, simulate(), 2)
    with pytest.raises(bulk.BulkError, match="does not know this job's batch"):
        job.run(simulator, rows(2), batch=True)
    assert sizes(simulator) == []
    job.state.unlink()
    assert job.run(simulator, rows(2), batch=True).succeeded == 2
