"""The requests whose replies may have been meant for a stranger, kept so that a kill does not hide them."""

from collections.abc import Iterable

from siftwell.store.journal import Journal
from siftwell.store.model import Visit


class UnprovenReplies:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._db = journal.state.db
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS unproven (request INTEGER PRIMARY KEY, run INTEGER NOT NULL)"
        )

    def add(self, request: int) -> None:
        self._db.execute("INSERT OR REPLACE INTO unproven VALUES (?, ?)", (request, self._journal.run.id))

    def remove(self, requests: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM unproven WHERE request = ?", [(each,) for each in requests])

    def forget(self, only: int | None = None) -> list[Visit]:
        """Drop the replies and their rows. Gives this run's visits as they were; they are pending now."""
        chosen = "request = coalesce(?, request)"
        undone = []
        for request, run in self._db.execute(
            f"DELETE FROM unproven WHERE {chosen} RETURNING request, run", (only,)
        ).fetchall():
            if run < self._journal.run.reuse_from:
                continue
            ended = "SELECT id FROM visits WHERE run = ? AND request = ? AND outcome IS NOT NULL"
            for (visit,) in self._db.execute(ended, (run, request)).fetchall():
                if run == self._journal.run.id:
                    undone.append(self._journal.visit(visit))
                self._db.execute(
                    "UPDATE visits SET outcome = NULL, cause = NULL, status = NULL, location = NULL,"
                    " target = NULL, body = NULL, result = NULL WHERE id = ?",
                    (visit,),
                )
        return undone
