"""Saved pages held on disk for a while, so that a card can find its detail page among them."""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple

from siftwell.extraction.results import SavedPage


class Spool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            "CREATE TABLE pages (address TEXT, page BLOB); CREATE INDEX ix ON pages (address);"
        )

    def add(self, address: str, page: SavedPage) -> None:
        self._db.execute("INSERT INTO pages VALUES (?, ?)", (address, msgspec.msgpack.encode(astuple(page))))

    def get(self, address: str) -> SavedPage | None:
        row = self._db.execute(
            "SELECT page FROM pages WHERE address = ? ORDER BY rowid", (address,)
        ).fetchone()
        return _as_page(row[0]) if row else None

    def __iter__(self) -> Iterator[SavedPage]:
        return (_as_page(page) for (page,) in self._db.execute("SELECT page FROM pages ORDER BY rowid"))

    def close(self) -> None:
        self._db.close()


def _as_page(packed: bytes) -> SavedPage:
    return SavedPage(*msgspec.msgpack.decode(packed))
