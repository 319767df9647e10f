"""The bodies of replies, as a state file keeps them."""

import sqlite3

from siftwell.base.packed import Chain, Packed


class Bodies:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def keep(self, digest: bytes, fetched_at: float, packed: Packed) -> int | None:
        return self._db.execute(
            "INSERT INTO bodies VALUES (NULL, ?, ?, ?)", (digest, fetched_at, packed)
        ).lastrowid

    def chain(self, body: int | None) -> Chain | None:
        """What the next version of a body may be packed against."""
        row = self._db.execute("SELECT zstd FROM bodies WHERE id = ?", (body,)).fetchone()
        return Chain(body, row) if body and row else None
