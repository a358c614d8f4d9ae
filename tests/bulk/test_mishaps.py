"""Files that are changed behind a job's back, and servers that answer oddly."""

import json

import pytest

from tests.bulk.jobs import failure, question, rows
from tests.support import wire
from tests.support.commands import run
from tests.support.upstream import error_reply, json_reply
from thinwire import APIConnectionError, PermissionDeniedError
from thinwire.bulk import BulkError


@pytest.mark.parametrize("batch", [False, True])
def test_a_line_that_is_removed_still_counts_toward_the_cap(job, simulate, batch):
    simulator = simulate(batch_s=0)
    first = job.run(simulator, rows(3), batch=batch)
    job.output.write_bytes(job.output.read_bytes().splitlines(True)[0])
    again = job.run(simulator, rows(3), dry_run=True)
    assert again.usd + again.lost_usd == pytest.approx(first.usd)


def test_rows_that_name_a_deleted_file_hold_up_no_other(job, simulate):
    def respond(request):
        return (
            failure(404, "File not found: f") if int(question(request).split()[1]) <= 20 else None
        )

    status = job.run(simulate(respond=respond), rows(25), concurrency=1)
    assert (status.failed, status.succeeded) == (20, 5)


def test_a_model_that_is_forbidden_stops_only_its_own_rows(job, simulate):
    other = "claude-haiku-5-5"
    simulator = simulate(
        respond=lambda request: failure(403) if request["model"] == other else None
    )
    with pytest.raises(PermissionDeniedError) as caught:
        job.run(simulator, [*rows(30), *rows(30, model=other)], concurrency=2)
    job.assert_answered(30)
    assert "on line" in caught.value.__notes__[0]


def test_a_results_file_that_is_replaced_stops_the_job(job, simulator):
    def replace(status):
        if status.succeeded == 1:
            content = job.output.read_bytes()
            job.output.rename(job.output.with_suffix(".old"))
            job.output.write_bytes(content)

    with pytest.raises(BulkError, match="replaced while the job ran"):
        job.run(simulator, rows(4), concurrency=1, on_progress=replace)
    job.run(simulator, rows(4))
    job.assert_answered(4)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("kind", [OSError, APIConnectionError])
def test_an_error_in_on_progress_is_raised_as_it_is(job, simulator, batch, kind):
    def post(status):
        if status.succeeded == 1:
            raise kind("the dashboard is down")

    with pytest.raises(kind, match="the dashboard is down"):
        job.run(simulator, rows(4), batch=batch, on_progress=post)
    job.run(simulator, rows(4), batch=batch)
    job.assert_answered(4)


def test_a_key_that_a_server_quotes_stays_out_of_the_results(job, simulator):
    key = "secret-0123456789"
    simulator.script(failure(400, f"No route for the key {key}."))
    job.run(simulator, rows(1), key=key)
    assert job.results["row-1"]["error"]["error"]["message"] == "No route for the key ********."


def test_a_dry_run_forgets_nothing_and_a_foreign_result_is_refused(job, simulator):
    job.run(simulator, rows(2))
    content = job.output.read_bytes()
    job.output.unlink()
    job.run(simulator, rows(2), dry_run=True)
    job.output.write_bytes(b"\xef\xbb\xbf" + content)
    with pytest.raises(BulkError, match="row-1 has changed"):
        job.run(simulator, rows(3)[::-1])
    job.output.write_bytes(content.replace(b"row-2", b"row-3"))
    with pytest.raises(BulkError, match="another job's results"):
        job.run(simulator, rows(3))


def test_a_reply_with_no_usage_counts_as_the_most(job, upstream):
    upstream.default = lambda _: json_reply(
        {k: v for k, v in wire.message().items() if k != "usage"}
    )
    most = job.run(upstream, rows(10), dry_run=True).most_usd
    assert job.run(upstream, rows(10), max_usd=most * 0.35).succeeded == 3


@pytest.mark.parametrize("status", [408, 499])
def test_a_proxy_that_gives_up_on_a_create_leaves_the_batch_in_doubt(
    job, upstream, status, no_backoff
):
    upstream.script(error_reply(status, "timeout_error"))
    upstream.default = lambda _: error_reply(401, "authentication_error")
    for _ in range(2):
        with pytest.raises(Exception, match=f"{status}|401"):
            job.run(upstream, rows(2), batch=True)
    assert [each.method for each in upstream.requests].count("POST") == 1


def test_an_audit_line_is_no_row_and_ask_takes_no_file_of_rows(job, simulator):
    with pytest.raises(BulkError, match="an audit line"):
        job.run(simulator, [{"audit_version": 1, "request": wire.request()}])
    asked = run("ask", stdin="\n".join(map(json.dumps, rows(2))))
    assert (asked.returncode, "thinwire run -" in asked.stderr) == (2, True)
