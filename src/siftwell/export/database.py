"""What SQLite and PostgreSQL share: whose a table is, and how rows are merged into it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from siftwell.base.columns import Table
from siftwell.base.terminal import printable
from siftwell.errors import OutputError, UsageError
from siftwell.export.cells import encodable

MARK = "made by siftwell"


class Existing(NamedTuple):
    """What a database already has under a record set's name."""

    ours: bool
    is_table: bool
    types: Mapping[str, str]
    unique_keys: Collection[frozenset[str]]


def quoted(name: str) -> str:
    return '"' + encodable(name).replace('"', '""') + '"'


def listed(names: Collection[str]) -> str:
    return ", ".join(map(quoted, names))


def names_of(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def bad_name(name: str, why: str) -> UsageError:
    return UsageError(f'the name "{printable(name)}" {why}; rename it, or write another format')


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


def table_body(table: Table, types: list[str]) -> str:
    parts = [f"{quoted(name)} {type_}".strip() for name, type_ in zip(names_of(table), types, strict=True)]
    if table.key:
        parts.append(f"UNIQUE ({listed(table.key)})")
    return ", ".join(parts)


def delete_unmatchable(table: Table) -> str:
    """Rows with no whole key cannot be updated, and would double with each export."""
    keyless = " OR ".join(f"{quoted(name)} IS NULL" for name in table.key) or "1 = 1"
    return f"DELETE FROM {quoted(table.name)} WHERE {keyless}"


def insert(table: Table, source: str) -> str:
    statement = f"INSERT INTO {quoted(table.name)} ({listed(names_of(table))}) {source}"
    if not table.key:
        return statement
    others = [quoted(name) for name in names_of(table) if name not in table.key]
    action = "UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in others)
    return f"{statement} ON CONFLICT ({listed(table.key)}) DO {action if others else 'NOTHING'}"
