"""What SQLite and PostgreSQL share: which existing tables may be written, and the SQL to merge rows."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from siftwell.base.columns import Table
from siftwell.base.terminal import printable
from siftwell.errors import OutputError, UsageError
from siftwell.export.cells import encodable

MARK = "made by siftwell"
REMOVED_AT = "_removed_at"  # in a keyed table, when an export first lacked the row


class Existing(NamedTuple):
    """What a database already has under a record set's name."""

    ours: bool
    is_table: bool
    types: Mapping[str, str]
    unique_keys: Collection[frozenset[str]]
    referrers: Sequence[str]  # the tables with a foreign key to it


def quoted(name: str) -> str:
    return '"' + encodable(name).replace('"', '""') + '"'


def listed(names: Collection[str]) -> str:
    return ", ".join(map(quoted, names))


def names_of(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def bad_name(name: str, why: str) -> UsageError:
    return UsageError(f'the name "{printable(name)}" {why}; rename it, or write another format')


def check_own_column(table: Table) -> None:
    if table.key and REMOVED_AT in map(str.lower, names_of(table)):
        raise bad_name(REMOVED_AT, "is for the column that marks rows which have left the site")


def refusal(where: str, table: Table, existing: Existing, why: str) -> OutputError:
    owner = "was made for another recipe" if existing.ours else "was not made by siftwell"
    return OutputError(
        printable(
            f'{where}: "{table.name}" {owner}, and {why}. Nothing was changed; '
            "rename or drop it, rename the record set, or write somewhere else"
        )
    )


def check_reusable(where: str, table: Table, existing: Existing) -> None:
    """Refuse a table that could take the rows only at the cost of someone's data."""
    missing = [name for name in names_of(table) if name not in existing.types]
    if not existing.is_table:
        why = "it is not a table"
    elif not existing.ours and not table.key:
        why = "with no key the records could only replace its rows"
    elif not existing.ours and missing:
        why = f"it lacks {listed(missing)}"
    elif table.key and frozenset(table.key) not in existing.unique_keys:
        why = f"it has no unique constraint on the key ({listed(table.key)})"
    else:
        return
    raise refusal(where, table, existing, why)


def check_deletable(where: str, table: Table, existing: Existing) -> None:
    """Refuse to replace rows that other rows may refer to: those would be deleted too, or left astray."""
    if existing.referrers:
        mend = (
            "Make the key's fields required and delete those rows"
            if table.key
            else "Give the record set a key and the table a unique index on it"
        )
        raise OutputError(
            printable(
                f'{where}: "{existing.referrers[0]}" has a foreign key to "{table.name}", whose rows with no '
                f"key are deleted by each export. Nothing was changed. {mend}, or drop the foreign key"
            )
        )


def table_body(table: Table, types: list[str], time_type: str) -> str:
    parts = [f"{quoted(name)} {type_}".strip() for name, type_ in zip(names_of(table), types, strict=True)]
    if table.key:
        parts += [f"{REMOVED_AT} {time_type}", f"UNIQUE ({listed(table.key)})"]
    return ", ".join(parts)


def marks_removals(table: Table, existing: Existing | None) -> bool:
    """Whether rows that are gone get a time of removal. In a user's own table, only if it has the column."""
    return bool(table.key and existing and (existing.ours or REMOVED_AT in existing.types))


def unmatchable(table: Table) -> str:
    """SQL for the rows that lack a whole key. They cannot be updated, so each export replaces them."""
    keyless = " OR ".join(f"{quoted(name)} IS NULL" for name in table.key) or "1 = 1"
    return f"{quoted(table.name)} WHERE {keyless}"


def insert(table: Table, source: str, *, unmarks: bool, unique: str | None = None) -> str:
    """SQL to insert or update rows. `unique` is what the key's index holds, if not its plain columns."""
    statement = f"INSERT INTO {quoted(table.name)} ({listed(names_of(table))}) {source}"
    if not table.key:
        return statement
    others = [quoted(name) for name in names_of(table) if name not in table.key]
    changes = [f"{name} = excluded.{name}" for name in others] + [f"{REMOVED_AT} = NULL"] * unmarks
    action = f"UPDATE SET {', '.join(changes)}" if changes else "NOTHING"
    return f"{statement} ON CONFLICT ({unique or listed(table.key)}) DO {action}"


def mark_removed(table: Table, present: str) -> str:
    """SQL to mark the rows whose keys the query `present` lacks. An earlier mark keeps its time."""
    name, key, now = quoted(table.name), listed(table.key), datetime.now(UTC).isoformat(timespec="seconds")
    return (
        f"UPDATE {name} SET {REMOVED_AT} = '{now}' WHERE ({key}) IN"
        f" (SELECT {key} FROM {name} WHERE {REMOVED_AT} IS NULL EXCEPT {present})"
    )
