"""Where rows go: checked before the work, streamed during it, and shown only once the verdict is in."""

import os
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from siftwell.base.columns import REJECTIONS, Row, Table
from siftwell.base.terminal import counted, printable
from siftwell.errors import UsageError, import_extra
from siftwell.export import targets
from siftwell.export.files import Draft, blaming, check_name, check_writable
from siftwell.export.screen import Pipe, Terminal
from siftwell.export.targets import Target, partial_path, rejections_path

if TYPE_CHECKING:
    from siftwell.export.postgres import Postgres, PostgresWriter

BATCH_ROWS = 256


class Written(Struct, frozen=True):
    """What became of one table. Every text is safe to print."""

    table: str
    where: str
    rows: int
    withheld: str | None = None  # why the rows were not written
    instead_of: str | None = None  # the existing output that was left alone
    rejections: bool = False

    def __str__(self) -> str:
        what = counted(self.rows, "rejection")
        if not self.rejections:
            what = counted(self.rows, "row") + f" of {self.table}" * (self.table != "rows")
        if self.withheld:
            return f"{what} not written: {self.withheld}"
        spared = f" ({self.instead_of} is left as it was)" if self.instead_of else ""
        return f"{what} written to {self.where}{spared}"


class Output:
    """Where a job's rows go.

    The constructor only checks the target. Write inside a `with` block, and `commit` before it ends.
    """

    def __init__(
        self,
        target: str | None,
        tables: Sequence[Table],
        *,
        rejected: str | None = None,
        with_rejections: bool = True,
        protect: Collection[Path] = (),
    ) -> None:
        self._tables = {table.name: table for table in tables}
        self._with_rejections = with_rejections
        self._rejected_is_named = rejected is not None
        self._database: Postgres | None = None
        self._outputs: list[Target] = []
        self._rejections: list[Target] = []

        typed = None if target in (None, "-") else os.fspath(target or "")
        if typed is not None and targets.is_postgres(typed):
            import_extra("psycopg", "postgres")
            from siftwell.export import postgres

            self._database = postgres.Postgres(typed)
        elif typed is not None:
            self._outputs = targets.targets_for(typed, tables)
        if with_rejections and rejected is not None:
            self._rejections = targets.targets_for(os.fspath(rejected), tables)
        elif with_rejections:
            self._rejections = [targets.rejections_beside(output) for output in self._outputs]
        self._check(protect)

    def _check(self, protect: Collection[Path]) -> None:
        for output in self._outputs:
            if len(output.sets) > 1 and not output.writer.holds_many_tables:
                names = printable(", ".join(self._tables))
                example = printable(str(output.path.with_stem(targets.NAME)))
                raise UsageError(
                    f"a {output.path.suffix} file holds one record set, and there are {len(output.sets)} "
                    f"({names}); write a file for each with {example}, or use .xlsx or .sqlite"
                )
        paths = [target.path for target in self._outputs + self._rejections]
        targets.check_apart(paths + self._partial_paths(), protect)
        for path in paths:
            check_writable(path)
        for path in self._partial_paths():
            check_name(path)
        for output in self._outputs:
            output.writer.check(output.path, self._tables_in(output))
        for rejections in self._rejections:
            rejections.writer.check(rejections.path, [REJECTIONS])
        if self._database:
            self._database.check(list(self._tables.values()))

    @property
    def paths(self) -> list[Path]:
        return [output.path for output in self._outputs]

    def _tables_in(self, output: Target) -> list[Table]:
        sheet = [REJECTIONS] if self._with_rejections and output.writer.holds_rejections else []
        return [*output.sets, *sheet]

    def _partial_paths(self) -> list[Path]:
        return [partial_path(output.path) for output in self._outputs] + [
            self._partial_rejections(rejections) for rejections in self._rejections
        ]

    def _partial_rejections(self, rejections: Target) -> Path:
        if self._rejected_is_named:
            return partial_path(rejections.path)
        (output,) = (output for output in self._outputs if output.sets == rejections.sets)
        return rejections_path(partial_path(output.path))

    def __enter__(self) -> Self:
        self._batches: dict[str, list[Row]] = {name: [] for name in self._tables}
        self._rejected_batch: list[Row] = []
        self._counts: Counter[str] = Counter()
        self._rejected_count = 0
        # Where rows go if not to files: standard output, or a database server.
        self._direct: Pipe | Terminal | PostgresWriter | None = None
        with ExitStack() as stack:
            self._output_files = [_File(output, self._tables_in(output), stack) for output in self._outputs]
            self._rejection_files = [_File(target, [REJECTIONS], stack) for target in self._rejections]
            tables = list(self._tables.values())
            if self._database:
                self._direct = stack.enter_context(closing(self._database.writer(tables)))
            elif not self._outputs:
                self._direct = Terminal(tables) if sys.stdout and sys.stdout.isatty() else Pipe(tables)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def write(self, table_name: str, rows: list[Row]) -> None:
        batch = self._batches[table_name]
        batch += rows
        if len(batch) >= BATCH_ROWS:
            self._flush(table_name)

    def reject(self, rows: list[Row]) -> None:
        if self._with_rejections:
            self._rejected_batch += rows
            if len(self._rejected_batch) >= BATCH_ROWS:
                self._flush_rejections()

    def _flush(self, name: str) -> None:
        table, waiting = self._tables[name], self._batches[name]
        self._batches[name] = []
        self._counts[name] += len(waiting)
        sink = self._direct or next(file for file in self._output_files if table in file.target.sets)
        for start in range(0, len(waiting), BATCH_ROWS):
            sink.write(table, waiting[start : start + BATCH_ROWS])

    def _flush_rejections(self) -> None:
        waiting, self._rejected_batch = self._rejected_batch, []
        self._rejected_count += len(waiting)
        sheets = [file for file in self._output_files if file.writer.holds_rejections]
        for file in self._rejection_files + sheets:
            others = self._tables.keys() - {table.name for table in file.target.sets}
            if rows := [row for row in waiting if row[0] not in others]:
                file.write(REJECTIONS, rows)

    def commit(self, trusted: bool) -> list[Written]:
        """Put everything in its place. Rows that are not trusted never replace an earlier output."""
        for name in self._tables:
            self._flush(name)
        self._flush_rejections()
        # All that can run out of space comes before the first rename.
        for file in self._output_files + self._rejection_files:
            file.finish()

        written = self._commit_direct(trusted)
        spared = set(self._tables.values()) if self._database and not trusted else set()
        for file in self._output_files:
            path = file.target.path
            partial = partial_path(path) if not trusted and path.is_file() else None
            file.publish(partial)
            if partial:
                spared.update(file.target.sets)
            written += [file.written(table, self._counts[table.name], partial) for table in file.target.sets]
        written += self._commit_rejections(spared)

        if trusted:
            for stale in self._partial_paths():
                _remove(stale)
        return written

    def _commit_direct(self, trusted: bool) -> list[Written]:
        if self._direct is None:
            return []
        where, withheld = self._direct.where, None
        if self._database and not trusted:
            withheld = f"they are incomplete or in doubt, so {where} is left as it was"
        else:
            self._direct.finish()
        return [Written(printable(name), where, self._counts[name], withheld) for name in self._tables]

    def _commit_rejections(self, spared: set[Table]) -> list[Written]:
        """Publish the rejections. Where an earlier output was kept, its file of rejections is kept too."""
        if self._rejected_count and not self._rejection_files:
            why = "name a file for them with --rejected"
            return [Written(REJECTIONS.name, "", self._rejected_count, why, rejections=True)]
        written = []
        for file in self._rejection_files:
            path, partial = file.target.path, None
            if spared.intersection(file.target.sets) and (path.is_file() or not self._rejected_is_named):
                partial = self._partial_rejections(file.target)
            if file.rows or self._rejected_is_named:
                file.publish(partial)
                written.append(file.written(REJECTIONS, file.rows, partial))
            else:
                _remove(partial or path)
        return written


class _File:
    """A target's writer, with the system's errors put in the user's terms."""

    def __init__(self, target: Target, tables: Sequence[Table], stack: ExitStack) -> None:
        self.target = target
        self.rows = 0
        with blaming(target.path):
            draft = stack.enter_context(closing(Draft(target.path)))
            self.writer = stack.enter_context(closing(target.writer(draft, tables)))

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self.rows += len(rows)
        with blaming(self.target.path):
            self.writer.write(table, rows)

    def finish(self) -> None:
        with blaming(self.target.path):
            self.writer.finish()
            self.writer.draft.sync()

    def publish(self, partial: Path | None) -> None:
        with blaming(partial or self.target.path):
            self.writer.publish(partial=partial)

    def written(self, table: Table, rows: int, partial: Path | None) -> Written:
        path = self.target.path
        return Written(
            printable(table.name),
            printable(str(partial or path)),
            rows,
            instead_of=printable(str(path)) if partial and path.exists() else None,
            rejections=table is REJECTIONS,
        )


def _remove(path: Path) -> None:
    with blaming(path):
        if path.is_file():
            path.unlink()
