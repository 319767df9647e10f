"""A stored run's rows, or its pages, written out again."""

from pathlib import Path

from siftwell.errors import UsageError
from siftwell.export.files import check_writable, whole_file
from siftwell.export.output import Written
from siftwell.jobs.deliver import deliver, output_for
from siftwell.sources.warc_writer import replies_of, write_warc
from siftwell.steps.outcomes import Outcome
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.judge import verdict_of
from siftwell.verdict.summary import Summary


def is_warc(output: str) -> bool:
    return output.lower().endswith(".warc.gz")


def export_rows(
    path: str, output: str, rejected: str | None, run: int | None
) -> tuple[Summary, list[Written]]:
    """Write a stored run's rows. As with `run`, untrusted or unfinished ones replace no earlier output."""
    with StateFile(path) as state:
        stored = StoredRun(state, state.run(run))
        if not stored.recipe.records:
            raise UsageError(
                f"{path} holds a SiteCrawler's pages and no records. "
                "Export it to .warc.gz, or apply a recipe with `siftwell extract`."
            )
        ledger = stored.ledger()
        target = output_for(stored.recipe.written(stored.tables), output, rejected, [path])
        return deliver(ledger.walk(stored.results()), target, lambda: verdict_of(stored, ledger.tallies))


def export_warc(path: str, output: str, run: int | None) -> int:
    """Write a run's kept pages as an archive, and give their number."""
    check_writable(Path(output))
    with StateFile(path) as state, whole_file(output) as stream:
        stored = StoredRun(state, state.run(run))
        write_warc(stream, replies_of(stored))
        return stored.outcomes().get(Outcome.FETCHED, 0)
