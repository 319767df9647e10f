"""Saved pages held on disk for a while, so that a card can find its detail page among them."""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple

from siftwell.extraction.results import SavedPage
from siftwell.store.stored_run import MAX_REDIRECTS


class Spool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            "CREATE TABLE pages (address TEXT, page BLOB, detail_only INTEGER);"
            "CREATE INDEX ix ON pages (address);"
            "CREATE TABLE redirects (address TEXT PRIMARY KEY, target TEXT);"
        )

    def add(self, address: str, page: SavedPage, *, detail_only: bool) -> None:
        packed = msgspec.msgpack.encode(astuple(page)[:5])
        self._db.execute("INSERT INTO pages VALUES (?, ?, ?)", (address, packed, detail_only))

    def add_redirect(self, address: str, target: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO redirects VALUES (?, ?)", (address, target))

    def get(self, address: str) -> SavedPage | None:
        """The page at an address, or at the end of its redirects."""
        for _ in range(MAX_REDIRECTS + 1):
            query = "SELECT page FROM pages WHERE address = ? ORDER BY rowid"
            if row := self._db.execute(query, (address,)).fetchone():
                return _as_page(row[0])
            row = self._db.execute("SELECT target FROM redirects WHERE address = ?", (address,)).fetchone()
            if row is None:
                break
            (address,) = row
        return None

    def __iter__(self) -> Iterator[tuple[SavedPage, bool]]:
        """Each page, and whether it only completes a card."""
        for page, detail_only in self._db.execute("SELECT page, detail_only FROM pages ORDER BY rowid"):
            yield _as_page(page), bool(detail_only)

    def close(self) -> None:
        self._db.close()


def _as_page(packed: bytes) -> SavedPage:
    return SavedPage(*msgspec.msgpack.decode(packed))
