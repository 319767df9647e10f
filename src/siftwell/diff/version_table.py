"""Every record met so far and its versions, in a temporary database, so that a history needs little memory.

It is a Comparison whose `old` side lasts from run to run. There each record has the values and the page that
it had when it was last `seen`, and `is_open` until it is found to be gone.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from siftwell.diff.comparison import SAME_RECORD, Comparison

_CURRENT = "record = ? AND ended IS NULL"


class FreshRecord(NamedTuple):
    """A record of the new run that is new, has come back, or is not byte for byte what it was."""

    record: int
    was: bytes | None  # None unless it has an open version
    seen: int | None
    now: bytes
    page: str


class Absentee(NamedTuple):
    record: int
    was: bytes
    visit: int | None
    link: str | None


class StoredVersion(NamedTuple):
    """One version of a record. `began`, `ended` and `last_seen` are run numbers."""

    cells: bytes
    page: str
    began: int
    ended: int | None
    last_seen: int


class VersionTable(Comparison):
    def __init__(self) -> None:
        super().__init__()
        self._db.executescript(
            "ALTER TABLE old ADD seen; ALTER TABLE old ADD is_open;"
            "CREATE INDEX open_records ON old (name, seen) WHERE is_open;"
            "CREATE TABLE versions (name, record INTEGER, cells, page, began, ended, last_seen);"
            "CREATE INDEX versions_of ON versions (record, ended);"
        )
        self.seal("old")

    def clear_new(self) -> None:
        self._db.executescript("DROP INDEX IF EXISTS new_keys; DELETE FROM new; DELETE FROM clues")

    def rekey(self, name: str, key_of: Callable[[bytes, str, int], bytes]) -> None:
        """Give each open record the key of its values, page and run. Ended ones are matched no more."""
        self._db.execute("DROP INDEX old_keys")
        self._db.execute("UPDATE old SET name = NULL WHERE name = ? AND NOT is_open", (name,))
        rows = "SELECT rowid, record, page, seen FROM old NOT INDEXED WHERE name = ?"
        keys = ((key_of(*row), record) for record, *row in self._db.execute(rows, (name,)))
        self._db.executemany("UPDATE old SET key = ?, nth = 1 WHERE rowid = ?", keys)
        self.seal("old")

    def fresh_records(self, name: str) -> Iterator[FreshRecord]:
        self._db.execute(
            "INSERT OR IGNORE INTO old (name, key, nth, is_open)"
            " SELECT name, key, nth, 0 FROM new NOT INDEXED WHERE name = ? ORDER BY rowid",
            (name,),
        )
        rows = self._db.execute(
            "SELECT old.rowid, iif(is_open, old.record, NULL), seen, new.record, new.page"
            f" FROM new NOT INDEXED CROSS JOIN old ON {SAME_RECORD}"
            " WHERE new.name = ? AND (NOT is_open OR old.record != new.record)",
            (name,),
        )
        return map(FreshRecord._make, rows)

    def mark_seen(self, run: int) -> None:
        self._db.execute(
            "UPDATE old SET (record, page, visit, link, seen, is_open) ="
            f" (new.record, new.page, new.visit, new.link, ?, 1) FROM new WHERE {SAME_RECORD}"
            f" AND old.rowid IN (SELECT old.rowid FROM new CROSS JOIN old ON {SAME_RECORD})",
            (run,),
        )

    def has_open(self, name: str, seen: int) -> bool:
        return next(self.absentees(name, seen), None) is not None

    def absentees(self, name: str, seen: int) -> Iterator[Absentee]:
        """The open records that were last seen in that run."""
        query = "SELECT rowid, record, visit, link FROM old WHERE name = ? AND seen = ? AND is_open"
        return map(Absentee._make, self._db.execute(query, (name, seen)))

    def close_records(self, records: Iterable[int]) -> None:
        self._db.executemany("UPDATE old SET is_open = 0 WHERE rowid = ?", zip(records))

    # Versions

    def begin(self, name: str, record: int, cells: bytes, page: str, run: int) -> None:
        self._db.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, NULL, NULL)", (name, record, cells, page, run)
        )

    def end(self, record: int, run: int, last_seen: int) -> None:
        self._db.execute(
            f"UPDATE versions SET ended = ?, last_seen = ? WHERE {_CURRENT}", (run, last_seen, record)
        )

    def current(self, record: int) -> bytes:
        return bytes(
            self._db.execute(f"SELECT cells FROM versions WHERE {_CURRENT}", (record,)).fetchone()[0]
        )

    def amend(self, record: int, cells: bytes) -> None:
        self._db.execute(f"UPDATE versions SET cells = ? WHERE {_CURRENT}", (cells, record))

    def versions(self, name: str) -> Iterator[StoredVersion]:
        """Records in the order in which they were first met, each with its oldest version first."""
        rows = self._db.execute(
            "SELECT cells, versions.page, began, ended, coalesce(last_seen, seen) FROM versions"
            " JOIN old ON old.rowid = versions.record WHERE versions.name = ?"
            " ORDER BY versions.record, began",
            (name,),
        )
        return map(StoredVersion._make, rows)
