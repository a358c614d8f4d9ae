"""Adds a file's rows to a bulk job, and reports their faults as `thinwire check` does."""

from thinwire.bulk.job import BulkJob
from thinwire.bulk.reading.passages import InputFile
from thinwire.bulk.reading.text import InputError
from thinwire.cli.input.checking import placed, with_progress
from thinwire.cli.input.places import Locator
from thinwire.cli.output.findings import Report
from thinwire.contract import ContractError


def add_rows(name: str, job: BulkJob, report: Report) -> None:
    with InputFile(name) as file, with_progress(file) as passages:
        for passage in passages:
            if passage.error:
                report.cannot_read(passage.error)
            locator = Locator(passage)
            for entry in passage.entries:
                try:
                    report.add(placed(job.add(entry), entry, locator))
                except ContractError as error:
                    report.add(placed(error.findings, entry, locator))
                except InputError as error:
                    report.cannot_read(error)
    if not (report.requests or report.unreadable):
        raise InputError(file.name, "holds no request")
