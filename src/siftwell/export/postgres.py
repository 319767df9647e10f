"""PostgreSQL: every record set is upserted in one transaction."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from siftwell.base.columns import Kind, Row, Table
from siftwell.base.terminal import printable
from siftwell.errors import OutputError, UsageError
from siftwell.export import database
from siftwell.export.database import MARK, Existing, listed, quoted
from siftwell.export.files import blaming
from siftwell.export.spool import Spool, Survey

Connection = psycopg.Connection[Any]

CONNECT_SECONDS = 10
LOCK_SECONDS = 60
LONGEST_NAME = 63

_SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
_INCOMING = 'pg_temp."siftwell incoming"'
_TYPES = {Kind.TEXT: "text", Kind.DECIMAL: "numeric", Kind.BOOLEAN: "boolean", Kind.DATE: "date"}
_TYPES[Kind.TIME] = "time without time zone"
# Types that either keep a value exactly or refuse it; numeric(10,2) and real would round.
_ALSO_HELD_BY = {"text": {"character varying"}, "bigint": {"integer", "smallint", "numeric"}}


class Postgres:
    """An address. No message repeats it, since it may hold a password."""

    def __init__(self, address: str) -> None:
        self._settings = _parse(address)
        host, port, name = (self._settings.get(part) for part in ("host", "port", "dbname"))
        self.where = printable(f"postgresql://{host or ''}{f':{port}' if port else ''}/{name or ''}")

    def check(self, tables: Sequence[Table]) -> None:
        for table in tables:
            _check_names(table)
        with self.transaction() as connection:
            read_only, may_create = connection.execute(
                "SELECT current_setting('transaction_read_only')::boolean,"
                " has_schema_privilege(current_schema(), 'CREATE')"
            ).fetchall()[0]
            if read_only:
                raise OutputError(f"cannot write to {self.where}: the database is read-only")
            for table in tables:
                if existing := _existing(connection, table):
                    _alterations(connection, self.where, table, existing, list(map(Survey, table.columns)))
                elif not may_create:
                    raise OutputError(
                        f"cannot write to {self.where}: this user may not create a table; "
                        "grant it CREATE on the schema"
                    )

    def writer(self, tables: Sequence[Table]) -> "PostgresWriter":
        return PostgresWriter(self, tables)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with psycopg.connect(**self._settings) as connection:
                connection.execute(f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'")
                yield connection
        except (psycopg.Error, UnicodeError) as error:
            cause = printable(str(error).partition("\n")[0])
            raise OutputError(f"cannot write to {self.where}, which is left as it was: {cause}") from None


class PostgresWriter:
    """Holds no connection while rows arrive, which may take hours."""

    def __init__(self, server: Postgres, tables: Sequence[Table]) -> None:
        self.where = server.where
        self._server = server
        with blaming("a temporary file"):
            self._spools = {table: Spool(table) for table in tables}

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        with blaming("a temporary file"):
            self._spools[table].add(rows)

    def finish(self) -> None:
        with blaming("a temporary file"), self._server.transaction() as connection:
            for spool in self._spools.values():
                _merge(connection, self.where, spool)

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()


def _parse(address: str) -> dict[str, Any]:
    rest = address.partition("://")[2]
    try:
        settings: dict[str, Any] | None = conninfo_to_dict(f"postgresql://{rest}")
    except (psycopg.Error, UnicodeError):
        settings = None
    # After an unescaped @ or /, the rest of a password would pass for a host or port and be printed.
    if settings is None or re.search("[@/].*@", rest) or re.search(r"[^\d,]", settings.get("port", "")):
        raise UsageError(
            "cannot read the PostgreSQL address; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with %40 for an @, %2F for a / and %25 for a % in a name or password"
        )
    patience = os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS)
    return {
        "connect_timeout": patience,
        "application_name": "siftwell",
        **settings,
        "client_encoding": "utf8",
    }


def _check_names(table: Table) -> None:
    for name in [table.name, *database.names_of(table)]:
        if not 0 < len(name.encode(errors="replace")) <= LONGEST_NAME or "\x00" in name:
            raise database.bad_name(name, f"must be 1 to {LONGEST_NAME} bytes, with no NUL, for PostgreSQL")
    if reserved := _SYSTEM_COLUMNS.intersection(database.names_of(table)):
        raise database.bad_name(min(reserved), "is reserved by PostgreSQL")


def _merge(connection: Connection, where: str, spool: Spool) -> None:
    table, name = spool.table, quoted(spool.table.name)
    existing = _existing(connection, table)
    if existing is None:
        body = database.table_body(table, [_type(survey) for survey in spool.surveys])
        connection.execute(f"CREATE TABLE {name} ({body})")
        connection.execute(f"COMMENT ON TABLE {name} IS '{MARK}'")
    else:
        # Readers go on; a second export waits, or the rows of both would mix.
        connection.execute(f"LOCK TABLE {name} IN SHARE ROW EXCLUSIVE MODE")
        for alteration in _alterations(connection, where, table, existing, spool.surveys):
            connection.execute(f"ALTER TABLE {name} {alteration}")
        if existing.ours:
            connection.execute(database.delete_unmatchable(table))
    if existing is None or not table.key:
        _copy(connection, spool, name)
        return
    columns = listed(database.names_of(table))
    connection.execute(f"CREATE TABLE {_INCOMING} AS SELECT {columns} FROM {name} WITH NO DATA")
    _copy(connection, spool, _INCOMING)
    connection.execute(database.insert(table, f"SELECT * FROM {_INCOMING}"))
    connection.execute(f"DROP TABLE {_INCOMING}")


def _copy(connection: Connection, spool: Spool, into: str) -> None:
    with connection.cursor().copy(
        f"COPY {into} ({listed(database.names_of(spool.table))}) FROM STDIN"
    ) as copy:
        for columns in spool.batches():
            for row in zip(*map(_without_nuls, spool.surveys, columns), strict=True):
                copy.write_row(row)


def _without_nuls(survey: Survey, cells: list[Any]) -> list[Any]:
    """PostgreSQL's text cannot hold a NUL."""
    if survey.kind is not Kind.TEXT:
        return cells
    if survey.column.many:
        return [cell and [text and text.replace("\x00", "\ufffd") for text in cell] for cell in cells]
    return [cell and cell.replace("\x00", "\ufffd") for cell in cells]


def _existing(connection: Connection, table: Table) -> Existing | None:
    found = connection.execute(
        "SELECT oid, relkind IN ('r', 'p'), obj_description(oid, 'pg_class') FROM pg_class"
        " WHERE oid = to_regclass(%s)",
        [quoted(table.name)],
    ).fetchone()
    if found is None:
        return None
    oid, is_table, comment = found
    types = connection.execute(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
        " WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped",
        [oid],
    ).fetchall()
    keys = connection.execute(
        "SELECT array_agg(attname::text) FROM pg_index"
        " JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)"
        " WHERE indrelid = %s AND indisunique AND indpred IS NULL AND indexprs IS NULL GROUP BY indexrelid",
        [oid],
    ).fetchall()
    return Existing(MARK in (comment or ""), is_table, dict(types), {frozenset(key) for (key,) in keys})


def _alterations(
    connection: Connection, where: str, table: Table, existing: Existing, surveys: list[Survey]
) -> list[str]:
    """The changes, none of which loses a value, after which the table takes these columns."""
    database.check_reusable(where, table, existing)
    changes = []
    for survey in surveys:
        name, needed = quoted(survey.column.name), _type(survey)
        present = existing.types.get(survey.column.name)
        has_values = f"SELECT 1 FROM {quoted(table.name)} WHERE {name} IS NOT NULL LIMIT 1"
        if present is None:
            changes.append(f"ADD COLUMN {name} {needed}")
        elif _holds(present, survey):
            continue
        elif existing.ours and (present, needed) in {("bigint", "numeric"), ("bigint[]", "numeric[]")}:
            changes.append(f"ALTER COLUMN {name} TYPE {needed}")
        elif existing.ours and not connection.execute(has_values).fetchone():
            changes.append(f"ALTER COLUMN {name} TYPE {needed} USING NULL")
        else:
            raise database.refusal(where, table, existing, f"its column {name} is {present}, not {needed}")
    return changes


def _type(survey: Survey) -> str:
    match survey.kind:
        case Kind.INTEGER:
            member = "bigint" if survey.fits_machine else "numeric"
        case Kind.DATETIME:
            member = f"timestamp {'with' if survey.zoned else 'without'} time zone"
        case kind:
            member = _TYPES[kind]
    return f"{member}[]" if survey.column.many else member


def _holds(present: str, survey: Survey) -> bool:
    if present.endswith("[]") != survey.column.many:
        return False
    present = re.sub(r"(?<=varying)\(\d+\)", "", present.removesuffix("[]"))
    needed = _type(survey).removesuffix("[]")
    if present == "text" and survey.column.kind in (Kind.ANY, Kind.DATETIME, Kind.TIME):
        return True  # an earlier export found it mixed
    return survey.is_unsettled or present == needed or present in _ALSO_HELD_BY.get(needed, ())
