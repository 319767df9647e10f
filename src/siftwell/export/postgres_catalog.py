"""What a PostgreSQL database has under a record set's name, and what this user may do with it."""

from typing import Any

import psycopg

from siftwell.base.columns import Table
from siftwell.export.database import MARK, Existing, names_of, quoted

Connection = psycopg.Connection[Any]


class Catalog:
    def __init__(self, connection: Connection, table: Table) -> None:
        self._connection = connection
        self._table = table

    def _rows(self, query: str) -> list[Any]:
        """`OURS` in the query stands for the table."""
        query = query.replace("OURS", "to_regclass(%(name)s)")
        return self._connection.execute(query, {"name": quoted(self._table.name)}).fetchall()

    def existing(self) -> Existing | None:
        found = self._rows(
            "SELECT relkind IN ('r', 'p'), obj_description(oid, 'pg_class') FROM pg_class WHERE oid = OURS"
        )
        if not found:
            return None
        is_table, comment = found[0]
        types = self._rows(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
            " WHERE attrelid = OURS AND attnum > 0 AND NOT attisdropped"
        )
        indexes = self._rows(
            "SELECT array_agg(attname::text) FROM pg_index"
            " JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) WHERE indrelid = OURS"
            " AND indisunique AND indpred IS NULL AND indexprs IS NULL GROUP BY indexrelid"
        )
        keys = {frozenset(key) for (key,) in indexes} | self._digested_keys()
        referrers = self._rows(
            "SELECT conrelid::regclass::text FROM pg_constraint WHERE confrelid = OURS AND conrelid != OURS"
        )
        return Existing(MARK in (comment or ""), is_table, dict(types), keys, [name for (name,) in referrers])

    def _digested_keys(self) -> set[frozenset[str]]:
        found = self._rows(
            "SELECT array_agg(attname::text) FROM pg_index"
            " JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = indrelid"
            " JOIN pg_attribute ON attrelid = indrelid AND attnum = refobjsubid"
            " WHERE indrelid = OURS AND indisunique AND indpred IS NULL"
            " AND pg_get_expr(indexprs, indrelid) ~ '^sha256.decode.replace' GROUP BY indexrelid"
        )
        return {frozenset(key) for (key,) in found}

    def has_digested_key(self) -> bool:
        return frozenset(self._table.key) in self._digested_keys()

    def key_constraints(self) -> list[str]:
        found = self._rows(
            "SELECT conname, array_agg(attname::text) FROM pg_constraint"
            " JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)"
            " WHERE conrelid = OURS AND contype = 'u' GROUP BY conname"
        )
        return [name for name, columns in found if set(columns) == set(self._table.key)]

    def is_owned(self) -> bool:
        return bool(self._rows("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = OURS")[0][0])

    def lacking(self, privileges: list[str]) -> list[str]:
        """The privileges that the user lacks, with USAGE of any sequence needed, as GRANT spells them."""
        lacked = [one for one in privileges if not self._rows(f"SELECT {_may(one)}(OURS, '{one}')")[0][0]]
        sequences = self._rows(
            "SELECT attname, refobjid::regclass::text FROM pg_attrdef"
            " JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum"
            " JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid"
            " JOIN pg_sequence ON seqrelid = refobjid"
            " WHERE adrelid = OURS AND NOT has_sequence_privilege(seqrelid, 'USAGE, UPDATE')"
        )
        grants = [f"USAGE ON SEQUENCE {name}" for column, name in sequences if self._is_unwritten(column)]
        return [f"{', '.join(lacked)} ON {quoted(self._table.name)}", *grants] if lacked else grants

    def unfillable(self) -> list[str]:
        """The columns that must have a value, and would get none."""
        found = self._rows(
            "SELECT attname FROM pg_attribute WHERE attrelid = OURS AND attnum > 0 AND NOT attisdropped"
            " AND attnotnull AND NOT atthasdef AND attidentity = ''"
            " AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = OURS AND NOT tgisinternal)"
            " AND NOT EXISTS (SELECT FROM pg_type WHERE oid = atttypid AND typdefault IS NOT NULL)"
        )
        return [name for (name,) in found if self._is_unwritten(name)]

    def _is_unwritten(self, column: str) -> bool:
        return column not in names_of(self._table)


def _may(privilege: str) -> str:
    """The SQL function that tests a privilege. Locking needs UPDATE or DELETE on the whole table."""
    return "has_table_privilege" if privilege in ("UPDATE", "DELETE") else "has_any_column_privilege"
