"""The marks by which a listing's page is known to repeat an earlier one."""

from siftwell.store.state import StateFile


class StoredListing:
    """What a listing's pages have shown, as one visit sees it."""

    def __init__(self, state: StateFile, listing: int, visit: int) -> None:
        self._db = state.db
        self._listing = listing
        self._visit = visit

    def claim(self, mark: bytes) -> bool:
        ((first,),) = self._db.execute(
            "INSERT INTO listed VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET visit = visit RETURNING visit",
            (self._listing, mark, self._visit),
        ).fetchall()
        return bool(first == self._visit)

    def release(self, mark: bytes) -> None:
        self._db.execute("DELETE FROM listed WHERE listing = ? AND mark = ?", (self._listing, mark))

    def has(self, mark: bytes) -> bool:
        query = "SELECT 1 FROM listed WHERE listing = ? AND mark = ?"
        return self._db.execute(query, (self._listing, mark)).fetchone() is not None
