"""A stored run, as one HTML file."""

from pathlib import Path

from siftwell.errors import UsageError
from siftwell.export.files import check_writable, write_whole
from siftwell.export.redaction import Redactor
from siftwell.export.targets import check_apart
from siftwell.jobs.deliver import StrPath
from siftwell.report.gather import Report, gather
from siftwell.report.html import render
from siftwell.store.history import PastRun
from siftwell.store.state import StateFile


def write_report(path: StrPath, output: StrPath, run: int | None = None) -> Report:
    check_apart([Path(output)], [Path(path)])
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"a report is an HTML file, so its name ends in .html; {output} does not")
    check_writable(output)
    with StateFile(path) as state:
        stored = PastRun(state, state.run(run))
        report = gather(stored, Path(path).stem)
        write_whole(output, render(report, Redactor(stored.recipe, stored.cookie_headers())))
    return report
