"""What a finished or paused run gives to Python."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from siftwell.base.columns import Row, Table
from siftwell.base.paths import StrPath
from siftwell.base.terminal import printable
from siftwell.errors import UsageError
from siftwell.export.output import Written
from siftwell.extraction.ledger import Settled
from siftwell.extraction.results import Rejection
from siftwell.jobs.deliver import rows_with_provenance, with_provenance
from siftwell.recipe.recipe import Recipe
from siftwell.store.model import Stage
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.judge import verdict_of
from siftwell.verdict.summary import Summary

if TYPE_CHECKING:
    import pandas
    from typing_extensions import TypeVar  # Python's own takes a default only from 3.13

    from siftwell.diff.changes import Change

    T = TypeVar("T", default=Any)
else:
    from typing import TypeVar

    T = TypeVar("T")


class Extracted:
    """The rows of saved pages, which no state file holds."""

    def __init__(self, recipe: Recipe, pages: list[Settled]) -> None:
        self.recipe = recipe
        self.tables = recipe.tables()
        self._pages = pages

    def settled(self) -> Iterator[Settled]:
        return iter(self._pages)


class Result(Generic[T]):
    """A run's records, each a `T`, and its verdict. Rows stay in the state file, and each call reads them."""

    def __init__(
        self, rows: StateFile | Extracted, account: Summary, written: list[Written], recipe: Recipe
    ) -> None:
        self.account = account
        self.written = written
        self.state: Path | None = rows.path and rows.path.absolute() if isinstance(rows, StateFile) else None
        self._temporary = None if self.state else rows  # rows that no file on disk holds
        self.recipe = recipe
        self.build: Callable[[dict[str, Any]], T] | None = None  # makes a Record class's instances

    @property
    def summary(self) -> dict[str, Any]:
        """What `--summary` writes."""
        return self.account.to_dict()

    @property
    def ok(self) -> bool:
        """False where the command would exit with 3; `problems` says why."""
        return self.account.ok

    @property
    def problems(self) -> list[str]:
        return self.account.problems

    def records(self, name: str | None = None) -> list[T]:
        """A record set's records, as dicts that end with `_source` and `_item`, or as Record instances."""
        return list(self.iter_records(name))

    def iter_records(self, name: str | None = None) -> Iterator[T]:
        """Like `records`, but one at a time."""
        with self._stored() as stored:
            table = _table(stored, name)
            names = [column.name for column in (table if self.build else with_provenance(table)).columns]
            for row in _rows(stored, table):
                record: Any = dict(zip(names, row, strict=False))
                yield self.build(record) if self.build else record

    def rejected(self, name: str | None = None) -> list[Rejection]:
        """The rejections of one record set, or of all."""
        with self._stored() as stored:
            wanted = name and _table(stored, name).name
            settled = (each for each in stored.settled() if wanted in (None, each.name))
            return [rejection for each in settled for rejection in each.rejections]

    def to_pandas(self, name: str | None = None) -> "pandas.DataFrame":
        """A record set's records as a DataFrame. Needs the `pandas` extra."""
        from siftwell.export.frames import to_pandas

        with self._stored() as stored:
            table = _table(stored, name)
            return to_pandas(with_provenance(table), _rows(stored, table))

    def diff(self, against: int | None = None, *, key: str | Sequence[str] = ()) -> "list[Change]":
        """The rows of `siftwell diff`: what changed since the last good run, or since run `against`."""
        from siftwell.jobs.changes import changes_in

        with self._state() as state:
            return list(changes_in(state, self.account.run, against, _names(key)))

    def history(self, name: str | None = None, *, key: str | Sequence[str] = ()) -> list[dict[str, Any]]:
        """The rows of `siftwell history`: each record's versions in the good runs up to this one."""
        from siftwell.jobs.versions import versions_in

        with self._state() as state:
            return versions_in(state, self.account.run, _names(key), name)

    def _state(self) -> StateFile:
        if isinstance(self._temporary, Extracted):
            raise UsageError("saved pages have no runs to compare; crawl with state= to keep them")
        return self._temporary or StateFile(self.state)

    @contextmanager
    def _stored(self) -> Iterator[StoredRun | Extracted]:
        if isinstance(self._temporary, Extracted):
            yield self._temporary
        else:
            with self._state() as state:
                yield StoredRun(state, state.run(self.account.run), self.recipe)

    def _repr_html_(self) -> str:
        from siftwell.export.notebook import SHOWN_ROWS, html_block, html_table, html_text

        parts = [f"<p>{html_text(repr(self).strip('<>'))}</p>"]
        parts += [f"<p><b>{html_text(problem)}</b></p>" for problem in self.problems]
        with self._stored() as stored:
            for table in stored.recipe.written(stored.tables):
                rows = [row[: len(table.columns)] for row in islice(_rows(stored, table), SHOWN_ROWS)]
                tally = self.account.tallies.get(table.name)
                parts.append(html_table(table, rows, tally.accepted if tally else len(rows)))
        return html_block(parts)

    def __repr__(self) -> str:
        counts = (
            f"{name}: {t.accepted:,} accepted, {t.rejected:,} rejected"
            for name, t in self.account.tallies.items()
        )
        verdict = "not to be trusted" if not self.ok else "ok" if self.account.finished else "paused"
        return f"<Result {verdict}; {'; '.join(counts)}>"


def open(state: StrPath, run: int | None = None) -> Result[dict[str, Any]]:
    """The Result of a state file's latest run, or of run number `run`. Nothing is fetched or written.

    A run that is not to be trusted gives a warning.
    """
    with StateFile(Path(state)) as file:
        stored = StoredRun(file, file.run(run))
        ledger = stored.ledger()
        if stored.run.stage is not Stage.FINISHED:  # it has no final counts yet
            deque(ledger.walk(stored.results()), maxlen=0)
        result: Result[dict[str, Any]] = Result(file, verdict_of(stored, ledger.tallies), [], stored.recipe)
    warn_of(result.problems)
    return result


def warn_of(problems: list[str]) -> None:
    """Warn of an untrusted run. A public function must call this, so that it points at the user's line."""
    if problems:
        message = f"siftwell: do not trust this crawl. {printable(' '.join(problems))}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def _names(key: str | Sequence[str]) -> Sequence[str]:
    return [key] if isinstance(key, str) else key


def _table(stored: StoredRun | Extracted, name: str | None) -> Table:
    if not stored.tables:
        raise UsageError("a SiteCrawler keeps pages, and no records; apply a recipe with `siftwell extract`")
    found = (
        [table for table in stored.tables if table.name == name]
        if name
        else stored.recipe.written(stored.tables)
    )
    if len(found) != 1:
        raise UsageError(f"name one of the record sets: {', '.join(table.name for table in stored.tables)}")
    return found[0]


def _rows(stored: StoredRun | Extracted, table: Table) -> Iterator[Row]:
    for settled in stored.settled():
        if settled.name == table.name:
            yield from rows_with_provenance(settled)
