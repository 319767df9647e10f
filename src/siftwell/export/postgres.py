"""PostgreSQL: every record set is upserted in one transaction."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict

from siftwell.base.columns import Kind, Row, Table
from siftwell.base.terminal import printable
from siftwell.errors import OutputError, UsageError
from siftwell.export import database
from siftwell.export.database import MARK, REMOVED_AT, Existing, listed, quoted
from siftwell.export.files import blaming
from siftwell.export.postgres_catalog import Catalog, Connection
from siftwell.export.spool import Spool, Survey

CONNECT_SECONDS = 10
LOCK_SECONDS = 60
LONGEST_NAME = 63
LONGEST_PLAIN_KEY = 2600  # bytes; an index entry holds about 2,700

_SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
_PARAMETER = "\x00"  # no name holds one
_INSTANT = "timestamp with time zone"
_TYPES = {Kind.TEXT: "text", Kind.DECIMAL: "numeric", Kind.BOOLEAN: "boolean", Kind.DATE: "date"}
_TYPES[Kind.TIME] = "time without time zone"
# Types that either keep a value exactly or refuse it; numeric(10,2) and real would round.
_ALSO_HELD_BY = {"text": {"character varying"}, "bigint": {"integer", "smallint", "numeric"}}


class Postgres:
    """A database, by its address. No message repeats that, since it may hold a password."""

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
                if existing := Catalog(connection, table).existing():
                    _check_access(connection, self.where, table, existing)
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
    """Spools the rows, which may take hours to arrive, and connects only in `finish`."""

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
    timeout = os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS)
    return {
        "connect_timeout": timeout,
        "application_name": "siftwell",
        **settings,
        "client_encoding": "utf8",
    }


def _check_names(table: Table) -> None:
    for name in [table.name, *database.names_of(table)]:
        if not 0 < len(name.encode(errors="replace")) <= LONGEST_NAME or "\x00" in name:
            raise database.bad_name(name, f"must be 1 to {LONGEST_NAME} bytes, with no NUL, for PostgreSQL")
    database.check_own_column(table)
    if reserved := _SYSTEM_COLUMNS.intersection(database.names_of(table)):
        raise database.bad_name(min(reserved), "is reserved by PostgreSQL")


def _check_access(connection: Connection, where: str, table: Table, existing: Existing) -> bool:
    """Refuse a table that this user cannot or must not write. Tell whether it has rows to delete first."""
    database.check_reusable(where, table, existing)
    catalog = Catalog(connection, table)
    lacking = catalog.lacking(["SELECT", "INSERT", "UPDATE"] if table.key else ["INSERT", "DELETE"])
    deletes = existing.ours and not lacking
    if deletes and table.key:
        deletes = bool(connection.execute(f"SELECT FROM ONLY {database.unmatchable(table)} LIMIT 1").rowcount)
        lacking = catalog.lacking(["DELETE"] * deletes)
    if lacking:
        user = quoted(connection.execute("SELECT current_user").fetchall()[0][0])
        raise _denial(where, "; ".join(f"GRANT {grant} TO {user}" for grant in lacking))
    if deletes:
        database.check_deletable(where, table, existing)
    if names := catalog.unfillable():
        raise database.refusal(where, table, existing, f"no field fills its NOT NULL column {listed(names)}")
    return deletes


def _denial(where: str, statement: str) -> OutputError:
    return OutputError(
        printable(f"cannot write to {where}: permission denied. Have the table's owner run: {statement}")
    )


def _merge(connection: Connection, where: str, spool: Spool) -> None:
    table, name = spool.table, quoted(spool.table.name)
    catalog = Catalog(connection, table)
    if is_new := catalog.existing() is None:
        body = database.table_body(table, [_type(survey) for survey in spool.surveys], _INSTANT)
        connection.execute(f"CREATE TABLE {name} ({body})")
        connection.execute(f"COMMENT ON TABLE {name} IS '{MARK}'")
    else:
        _prepare(connection, where, spool)
    existing = catalog.existing()
    assert existing is not None
    if table.key and existing.ours and _has_long_key(spool) and catalog.is_owned():
        # The plain constraint is kept for as long as it can be, since foreign keys need it.
        for constraint in catalog.key_constraints():
            connection.execute(f"ALTER TABLE {name} DROP CONSTRAINT {quoted(constraint)}")
        if not catalog.has_digested_key():
            connection.execute(f"CREATE UNIQUE INDEX ON {name} ({_digests(table, existing)})")
    if is_new or not table.key:
        with connection.cursor().copy(f"COPY {name} ({listed(database.names_of(table))}) FROM STDIN") as copy:
            for rows in _batches(spool, database.names_of(table)):
                for row in rows:
                    copy.write_row(row)
    else:
        _upsert(
            connection, spool, existing, _digests(table, existing) if catalog.has_digested_key() else None
        )


def _prepare(connection: Connection, where: str, spool: Spool) -> None:
    table, name = spool.table, quoted(spool.table.name)
    # Readers go on; a second export waits, or the rows of both would mix. So does a new foreign key.
    connection.execute(f"LOCK TABLE {name} IN SHARE ROW EXCLUSIVE MODE")
    existing = Catalog(connection, table).existing()
    assert existing is not None
    deletes = _check_access(connection, where, table, existing)
    for alteration in _alterations(connection, where, table, existing, spool.surveys):
        connection.execute(f"ALTER TABLE {name} {alteration}")
    if deletes:  # ONLY spares the tables that inherit from it
        connection.execute(f"DELETE FROM ONLY {database.unmatchable(table)}")


def _upsert(connection: Connection, spool: Spool, existing: Existing, unique: str | None) -> None:
    """Insert or update the rows. They are sent as JSON, as a temporary table needs a further privilege."""
    table, names = spool.table, database.names_of(spool.table)

    def source(columns: Sequence[str]) -> str:
        typed = ", ".join(f'"{at}" {existing.types[name]}' for at, name in enumerate(columns))
        return f"SELECT * FROM json_to_recordset({_PARAMETER}::json) AS incoming({typed})"

    def with_parameter(statement: str) -> str:
        return statement.replace("%", "%%").replace(_PARAMETER, "%s")

    marks = database.marks_removals(table, existing)
    statement = with_parameter(database.insert(table, source(names), unmarks=marks, unique=unique))
    for rows in _batches(spool, names):
        connection.execute(statement, [f"[{_objects(rows)}]"])
    if marks:
        keys = ",".join(map(_objects, _batches(spool, table.key)))
        # The planner takes any JSON for a hundred rows, and might compare each with each.
        connection.execute("SET LOCAL enable_nestloop = off")
        connection.execute(with_parameter(database.mark_removed(table, source(table.key))), [f"[{keys}]"])
        connection.execute("SET LOCAL enable_nestloop TO DEFAULT")


def _objects(rows: Iterator[Row]) -> str:
    return msgspec.json.encode([dict(enumerate(row)) for row in rows])[1:-1].decode()


def _batches(spool: Spool, names: Sequence[str]) -> Iterator[Iterator[Row]]:
    places = list(map(database.names_of(spool.table).index, names))
    for columns in spool.batches():
        yield zip(*(_without_nuls(spool.surveys[place], columns[place]) for place in places), strict=True)


def _has_long_key(spool: Spool) -> bool:
    keys = (key for batch in _batches(spool, spool.table.key) for key in batch)
    return any(len(msgspec.json.encode(key)) > LONGEST_PLAIN_KEY for key in keys)


def _digests(table: Table, existing: Existing) -> str:
    """The key with each text as its SHA-256. An index may not call convert_to, so decode gives the bytes."""
    digest = "sha256(decode(replace({}, chr(92), chr(92) || chr(92)), 'escape'))".format
    return ", ".join(
        digest(quoted(name)) if existing.types[name] == "text" else quoted(name) for name in table.key
    )


def _without_nuls(survey: Survey, cells: list[Any]) -> list[Any]:
    """Replace each NUL, which PostgreSQL's text cannot hold."""
    if survey.kind is not Kind.TEXT:
        return cells
    if survey.column.many:
        return [cell and [text and text.replace("\x00", "\ufffd") for text in cell] for cell in cells]
    return [cell and cell.replace("\x00", "\ufffd") for cell in cells]


def _alterations(
    connection: Connection, where: str, table: Table, existing: Existing, surveys: list[Survey]
) -> list[str]:
    """The changes, none of which loses a value, after which the table takes these columns."""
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
    if existing.ours and table.key and REMOVED_AT not in existing.types:
        changes.append(f"ADD COLUMN {REMOVED_AT} {_INSTANT}")
    if changes and not Catalog(connection, table).is_owned():
        raise _denial(where, f"ALTER TABLE {quoted(table.name)} {', '.join(changes)}")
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
