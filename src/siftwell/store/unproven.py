"""The replies that may have been meant for a stranger, and what it takes to check them after a kill."""

from enum import IntEnum
from typing import NamedTuple

from siftwell.store.journal import Journal
from siftwell.store.model import Visit

_TABLES = (
    "unproven (request INTEGER PRIMARY KEY, run INTEGER NOT NULL, visit INTEGER NOT NULL,"
    " content INTEGER NOT NULL, asked_at REAL NOT NULL, arrived_at REAL NOT NULL)",
    # `landing` is null unless the stored cookies are of the session that got the unproven replies.
    "sign_ins (run INTEGER PRIMARY KEY, landing TEXT, checks INTEGER DEFAULT 0,"
    " has_lapsed INTEGER DEFAULT 0)",
)


class ReplyContent(IntEnum):
    NO_PAGE = 0  # a redirect, a refusal or a file
    PAGE = 1
    ROWS = 2


class UnprovenReply(NamedTuple):
    visit: int
    content: int  # a ReplyContent
    asked_at: float
    arrived_at: float


class UnprovenReplies:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._db = journal.state.db
        self._run = journal.run.id
        for table in _TABLES:
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        self._db.execute("INSERT OR IGNORE INTO sign_ins (run) VALUES (?)", (self._run,))

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM unproven").fetchone()[0])

    def in_order(self) -> list[UnprovenReply]:
        query = f"SELECT {', '.join(UnprovenReply._fields)} FROM unproven ORDER BY asked_at"
        return list(map(UnprovenReply._make, self._db.execute(query)))

    def add(self, request: int, reply: UnprovenReply) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO unproven VALUES (?, ?, ?, ?, ?, ?)", (request, self._run, *reply)
        )

    def remove(self, request: int) -> None:
        self._db.execute("DELETE FROM unproven WHERE request = ?", (request,))

    def remove_until(self, moment: float) -> None:
        self._db.execute("DELETE FROM unproven WHERE arrived_at <= ?", (moment,))

    def forget(self) -> list[Visit]:
        """Drop the replies and their rows. Gives this run's visits as they were; they are pending now."""
        undone = []
        for request, run in self._db.execute("DELETE FROM unproven RETURNING request, run").fetchall():
            if run < self._journal.run.reuse_from:
                continue
            ended = "SELECT id FROM visits WHERE run = ? AND request = ? AND outcome IS NOT NULL"
            for (visit,) in self._db.execute(ended, (run, request)).fetchall():
                if run == self._run:
                    undone.append(self._journal.visit(visit))
                self._db.execute(
                    "UPDATE visits SET outcome = NULL, cause = NULL, status = NULL, location = NULL,"
                    " target = NULL, body = NULL, result = NULL WHERE id = ?",
                    (visit,),
                )
        return undone

    def landing(self) -> str | None:
        """Where the sign-in led. Empty if that cannot be asked for again, and None with no session."""
        (url,) = self._db.execute("SELECT landing FROM sign_ins WHERE run = ?", (self._run,)).fetchone()
        return url and str(url)

    def keep_landing(self, url: str | None) -> None:
        self._db.execute("UPDATE sign_ins SET landing = ? WHERE run = ?", (url, self._run))

    def keep_check(self, requests: int, *, has_lapsed: bool) -> None:
        self._db.execute(
            "UPDATE sign_ins SET checks = checks + ?, has_lapsed = has_lapsed OR ? WHERE run = ?",
            (requests, has_lapsed, self._run),
        )

    def requests_spent(self) -> int:
        """How many requests this run's checks took. 0 after a lapse, since only a healthy run has a limit."""
        query = "SELECT iif(has_lapsed, 0, checks) FROM sign_ins WHERE run = ?"
        return int(self._db.execute(query, (self._run,)).fetchone()[0])

    def has_lapsed_lately(self) -> bool:
        """Whether replies were taken back in this run or the one before it."""
        query = "SELECT max(has_lapsed) FROM (SELECT has_lapsed FROM sign_ins ORDER BY run DESC LIMIT 2)"
        return bool(self._db.execute(query).fetchone()[0])
