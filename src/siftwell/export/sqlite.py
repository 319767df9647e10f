"""SQLite: a new file appears whole; one that exists is updated in one transaction."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from siftwell.base.columns import Kind, Row, Table
from siftwell.base.terminal import printable
from siftwell.errors import OutputError
from siftwell.export import database
from siftwell.export.database import MARK, REMOVED_AT, Existing, listed, quoted
from siftwell.export.files import Draft
from siftwell.export.spool import Spool, Survey, machine_number
from siftwell.export.writer import FileWriter

LOCK_SECONDS = 10

_TYPES = {
    Kind.TEXT: "TEXT",
    Kind.INTEGER: "INTEGER",
    Kind.DECIMAL: "NUMERIC",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.DATETIME: "DATETIME",
    Kind.TIME: "TIME",
}


class SqliteWriter(FileWriter):
    holds_many_tables = True

    @classmethod
    def check(cls, path: Path, tables: Sequence[Table]) -> None:
        _check_names([table.name for table in tables])
        for table in tables:
            _check_names(database.names_of(table))
            database.check_own_column(table)
            if table.name.lower().startswith("sqlite_"):
                raise database.bad_name(table.name, "is reserved by SQLite")
        if path.is_file():
            with _connected(path, path) as connection:
                for table in tables:
                    _existing(connection, path, table, [Survey(column) for column in table.columns])

    def __init__(self, draft: Draft, tables: Sequence[Table]) -> None:
        super().__init__(draft, tables)
        self._spools = {table: Spool(table, draft.folder, lists_as_json=True) for table in tables}

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self._spools[table].add(rows)

    def finish(self) -> None:
        """Do nothing, since only `publish` learns which database the rows go into."""

    def publish(self, *, partial: Path | None) -> None:
        destination = partial or self.draft.target
        in_place = not partial and destination.is_file()
        with _connected(destination if in_place else self.draft.path, destination) as connection:
            connection.execute("BEGIN IMMEDIATE")
            for spool in self._spools.values():
                _merge(connection, destination, spool)
            connection.execute("COMMIT")
        if not in_place:
            # SQLite would apply the journal of an earlier database to the new one.
            for ending in ("-journal", "-wal", "-shm"):
                Path(os.path.realpath(destination) + ending).unlink(missing_ok=True)
            self.draft.publish(destination)

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()


@contextmanager
def _connected(path: Path, shown_as: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(
            sqlite3.connect(path.absolute(), timeout=LOCK_SECONDS, isolation_level=None)
        ) as connection:
            yield connection
    except sqlite3.Error as error:
        advice = "; close the program that has it open" if "locked" in str(error) else ""
        raise OutputError(printable(f"cannot write {shown_as}: {error}{advice}")) from error


def _check_names(names: list[str]) -> None:
    seen = set()
    for name in names:
        if "\x00" in name:
            raise database.bad_name(name, "holds a NUL, which SQLite does not allow")
        folded = name.encode(errors="replace").lower()
        if folded in seen:
            raise database.bad_name(name, "differs from another only in case, which SQLite ignores")
        seen.add(folded)


def _merge(connection: sqlite3.Connection, path: Path, spool: Spool) -> None:
    table, surveys = spool.table, spool.surveys
    existing = _existing(connection, path, table, surveys)
    types = [_declared_type(survey) for survey in surveys]
    if existing is None:
        body = database.table_body(table, types, _TYPES[Kind.DATETIME])
        connection.execute(f"CREATE TABLE {quoted(table.name)} (/* {MARK} */ {body})")
    elif existing.ours:
        declared = list(zip(database.names_of(table), types, strict=True))
        for name, type_ in [*declared, (REMOVED_AT, _TYPES[Kind.DATETIME])] if table.key else declared:
            if name not in existing.types:
                connection.execute(f"ALTER TABLE {quoted(table.name)} ADD COLUMN {quoted(name)} {type_}")
        connection.execute(f"DELETE FROM {database.unmatchable(table)}")
    marks = database.marks_removals(table, existing)
    statement = database.insert(table, _values(len(surveys)), unmarks=marks)
    for columns in spool.batches():
        connection.executemany(statement, zip(*map(_stored, surveys, columns), strict=True))
    if marks:
        _mark_removed(connection, spool)


def _values(count: int) -> str:
    return f"VALUES ({', '.join('?' * count)})"


def _mark_removed(connection: sqlite3.Connection, spool: Spool) -> None:
    table = spool.table
    present = f"temp.{quoted(f'keys of {table.name}')}"
    places = list(map(database.names_of(table).index, table.key))
    connection.execute(
        f"CREATE TABLE {present} AS SELECT {listed(table.key)} FROM {quoted(table.name)} LIMIT 0"
    )
    for columns in spool.batches():
        keys = zip(*(_stored(spool.surveys[place], columns[place]) for place in places), strict=True)
        connection.executemany(f"INSERT INTO {present} {_values(len(places))}", keys)
    connection.execute(database.mark_removed(table, f"SELECT * FROM {present}"))
    connection.execute(f"DROP TABLE {present}")


def _existing(
    connection: sqlite3.Connection, path: Path, table: Table, surveys: list[Survey]
) -> Existing | None:
    """The table of this name, if there is one. One that cannot take the rows is refused."""

    def query(text: str, name: str) -> list[Any]:
        return connection.execute(text, (name,)).fetchall()

    found = query(
        "SELECT type, sql FROM sqlite_master WHERE type != 'trigger' AND name = ? COLLATE NOCASE", table.name
    )
    if not found:
        return None
    kind, definition = found[0]
    indexes = query('SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial', table.name)
    keys = [query("SELECT name FROM pragma_index_info(?)", index) for (index,) in indexes]
    keys.append(query("SELECT name FROM pragma_table_info(?) WHERE pk", table.name))
    referrers = query(
        "SELECT name FROM sqlite_master, pragma_foreign_key_list(name)"
        ' WHERE type = \'table\' AND "table" = ? COLLATE NOCASE AND name != "table"',
        table.name,
    )
    existing = Existing(
        ours=f"(/* {MARK} */" in (definition or ""),
        is_table=kind == "table",
        types=dict(query("SELECT name, upper(type) FROM pragma_table_info(?)", table.name)),
        unique_keys={frozenset(name for (name,) in key) for key in keys},
        referrers=[name for (name,) in referrers],
    )
    database.check_reusable(str(path), table, existing)
    if existing.ours and connection.execute(f"SELECT 1 FROM {database.unmatchable(table)}").fetchone():
        database.check_deletable(str(path), table, existing)
    for survey in surveys:
        declared = existing.types.get(survey.column.name)
        if declared is not None and not _keeps_exactly(declared, survey):
            why = f"its {declared} column {quoted(survey.column.name)} would change these values"
            raise database.refusal(str(path), table, existing, why)
    return existing


def _kind(survey: Survey) -> Kind:
    return Kind.TEXT if survey.column.many else survey.kind


def _declared_type(survey: Survey) -> str:
    """A column's type. It has none where SQLite would round long numbers, or later values may differ."""
    if not survey.column.many and (survey.column.kind is Kind.ANY or not survey.fits_machine):
        return ""
    return _TYPES[_kind(survey)]


def _keeps_exactly(declared: str, survey: Survey) -> bool:
    """Whether a column of this type stores the values unchanged. In some, SQLite turns "007" into 7."""
    kind = _kind(survey)
    if (
        survey.is_unsettled
        or not declared
        or "BLOB" in declared
        or kind in (Kind.DATE, Kind.DATETIME, Kind.TIME)
    ):
        return True
    if "INT" not in declared and any(word in declared for word in ("CHAR", "CLOB", "TEXT")):
        return kind is Kind.TEXT
    if kind is Kind.TEXT:
        return survey.column.kind in (Kind.DATETIME, Kind.TIME)
    if any(word in declared for word in ("REAL", "FLOA", "DOUB")):
        return survey.fits_machine and survey.whole_digits <= 15
    return survey.fits_machine


def _stored(survey: Survey, texts: list[Any]) -> list[Any]:
    match _kind(survey):
        case Kind.INTEGER | Kind.DECIMAL:
            return [text if text is None or (n := machine_number(text)) is None else n for text in texts]
        case Kind.BOOLEAN:
            return [None if text is None else text == "true" for text in texts]
        case _:
            return texts
