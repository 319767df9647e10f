"""From page results to output, in one pass."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from os import fspath
from pathlib import Path

from siftwell.base.columns import PROVENANCE, Row, Table
from siftwell.base.paths import StrPath
from siftwell.errors import UsageError
from siftwell.export.output import Output, Written
from siftwell.extraction.ledger import Settled
from siftwell.verdict.summary import Summary


def with_provenance(table: Table) -> Table:
    return table._replace(columns=table.columns + PROVENANCE)


def rows_with_provenance(settled: Settled) -> list[Row]:
    rows, source, items = settled.rows, settled.source, settled.items
    if len(rows) == 1:  # as on most pages of a large crawl
        return [(*rows[0], source, items[0])]
    return [(*row, source, item) for row, item in zip(rows, items, strict=True)]


def output_for(
    tables: Sequence[Table],
    output: StrPath | None,
    rejected: StrPath | None,
    protect: Collection[StrPath | None] = (),
) -> Output | None:
    """Check the output before any work is done. Gives None where the rows are not to be written."""
    if output is None:
        if rejected is not None:
            raise UsageError("`rejected` needs an `output`; without one, call the result's rejected()")
        return None
    return Output(
        fspath(output),
        [with_provenance(table) for table in tables],
        rejected=None if rejected is None else fspath(rejected),
        protect=[Path(path) for path in protect if path is not None],
    )


def deliver(
    pages: Iterable[Settled], output: Output | None, judge: Callable[[], Summary]
) -> tuple[Summary, list[Written]]:
    """Write the rows, and then call `judge`. Its summary decides whether an earlier output is replaced."""
    if output is None:
        deque(pages, maxlen=0)
        return judge(), []
    with output:
        for settled in pages:
            if settled.is_written:
                output.write(settled.name, rows_with_provenance(settled))
            if settled.rejections:
                output.reject(
                    [
                        (r.set, r.source, r.item, r.line, r.field, r.reason.value, r.raw, r.detail)
                        for r in settled.rejections
                    ]
                )
        summary = judge()
        return summary, output.commit(trusted=summary.ok and summary.finished)
