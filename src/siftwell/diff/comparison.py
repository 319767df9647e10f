"""Two runs' records side by side in a temporary database, so that a diff needs little memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Literal

Side = Literal["old", "new"]
# What identifies a record, its values, its page's source and visit, and the page that it links to.
Entry = tuple[bytes, bytes, str, int | None, str | None]

SAME_RECORD = "old.name = new.name AND old.key = new.key AND old.nth = new.nth"


class Comparison:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            "PRAGMA cache_size = -24000;"
            "CREATE TABLE old (name, key, nth DEFAULT 1, record, page, visit, link);"
            "CREATE TABLE new (name, key, nth DEFAULT 1, record, page, visit, link);"
            "CREATE TABLE clues (clue PRIMARY KEY) WITHOUT ROWID;"
        )

    def add(self, side: Side, name: str, entries: Iterable[Entry]) -> None:
        query = f"INSERT INTO {side} (name, key, record, page, visit, link) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.executemany(query, ((name, *entry) for entry in entries))

    def seal(self, side: Side) -> None:
        """Index a side, once it is complete. Records that share a key pair up in their order."""
        index = f"CREATE UNIQUE INDEX {side}_keys ON {side} (name, key, nth)"
        try:
            self._db.execute(index)
        except sqlite3.IntegrityError:
            self._db.execute(
                f"UPDATE {side} SET nth = place FROM (SELECT rowid AS id, row_number() OVER"
                f" (PARTITION BY name, key ORDER BY rowid) AS place FROM {side})"
                f" WHERE {side}.rowid = id AND place > 1"
            )
            self._db.execute(index)

    def added_or_changed(self, name: str) -> Iterator[tuple[bytes | None, bytes, str]]:
        """The old values, if any, the new ones, and their page, in the new run's order."""
        return self._db.execute(
            f"SELECT old.record, new.record, new.page FROM new NOT INDEXED LEFT JOIN old ON {SAME_RECORD}"
            " WHERE new.name = ? AND old.record IS NOT new.record ORDER BY new.rowid",
            (name,),
        )

    def absent(self, name: str) -> Iterator[Entry]:
        """The old records that the new run lacks, in their order."""
        return self._db.execute(
            "SELECT key, record, page, visit, link FROM old NOT INDEXED WHERE name = ?"
            f" AND NOT EXISTS (SELECT 1 FROM new WHERE {SAME_RECORD}) ORDER BY rowid",
            (name,),
        )

    def add_clue(self, clue: bytes) -> None:
        """Keep something that identifies a rejected item, whose record may still be on the site."""
        self._db.execute("INSERT OR IGNORE INTO clues VALUES (?)", (clue,))

    def has_clue(self, clue: bytes) -> bool:
        return self._db.execute("SELECT 1 FROM clues WHERE clue = ?", (clue,)).fetchone() is not None

    def close(self) -> None:
        self._db.close()
