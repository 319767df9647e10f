"""What `refresh` keeps: each page's signs, the visits that were reused, and the signals that have misled.

A signal is where signs come from, and is named by a step: the sitemaps, or a record set's detail pages.
"""

from collections.abc import Iterable
from typing import NamedTuple

from siftwell.store.model import VISIT, Kept, Run, Visit
from siftwell.store.state import StateFile

# The signals that vouch for a request: none if it has any sign that the source run lacked.
_SIGNALS = """
SELECT DISTINCT signal FROM signs WHERE run = :run AND request = {request} AND NOT EXISTS (
    SELECT 1 FROM signs now WHERE run = :run AND request = {request} AND NOT EXISTS (
        SELECT 1 FROM signs WHERE run = {source} AND request = {request} AND sign = now.sign
    )
)"""
_DISTRUSTED = "FROM distrusted WHERE plan_digest = :plan AND until >= :now"


class Distrust(NamedTuple):
    signal: str
    at: float  # the start of the run that found the change
    until: float
    url: str


class KeptSigns:
    def __init__(self, state: StateFile, run: Run) -> None:
        self._db = state.db
        self._run = run
        self._given = {"run": run.id, "plan": run.plan_digest, "now": run.started_at}

    def add(self, url: str, signal: str, sign: int) -> None:
        """Give a sign to a stored GET request, and to any that it is known to redirect to."""
        added = self._db.execute(
            "INSERT OR IGNORE INTO signs SELECT ?, id, ?, ? FROM requests WHERE url = ? AND variant = ''",
            (self._run.id, sign, signal, url),
        )
        moved = "SELECT location FROM visited WHERE url = ? AND variant = '' AND run = ? AND target NOT NULL"
        if added.rowcount and (found := self._db.execute(moved, (url, self._run.id)).fetchone()):
            self.add(found[0], signal, sign)

    def pass_on(self, visit: Visit, url: str) -> None:
        """Give a visit's signs to the URL that it redirects to."""
        own = "SELECT signal, sign FROM signs WHERE run = ? AND request = ?"
        for signal, sign in self._db.execute(own, (self._run.id, visit.request)).fetchall():
            self.add(url, signal, sign)

    def unchanged(self, visit: Visit, kept: Kept) -> list[str]:
        """The signals that say that a page is as it was when it was kept."""
        query = _SIGNALS.format(request=":request", source=":source")
        given = {"run": self._run.id, "request": visit.request, "source": kept.run}
        return [signal for (signal,) in self._db.execute(query, given)]

    def was_lost_since(self, visit: Visit, kept: Kept) -> bool:
        """Whether a later run than the one that kept a page has asked for it, and got no page."""
        query = (
            "SELECT 1 FROM visits WHERE run IN (SELECT id FROM runs WHERE id > ? AND id < ?) AND request = ?"
            " AND outcome NOT NULL AND body IS NULL AND id NOT IN (SELECT visit FROM reuses)"
        )
        return self._db.execute(query, (kept.run, self._run.id, visit.request)).fetchone() is not None

    def as_of(self, kept: Kept) -> float:
        """When the site last gave or confirmed a kept reply, at the earliest."""
        (moment,) = self._db.execute(
            "SELECT coalesce((SELECT as_of FROM reuses WHERE visit = ?1),"
            " (SELECT min(started_at) FROM runs WHERE id >= (SELECT reuse_from FROM runs WHERE id = ?2)))",
            (kept.visit, kept.run),
        ).fetchone()
        return float(moment)

    def sample(self, most: int, one_in: int) -> set[int]:
        """A few requests that each signal spoke for in the last run. Each run picks others."""
        last = "run = (SELECT max(run) FROM signs WHERE run < :first)"
        given = {"first": self._run.reuse_from}
        counts = f"SELECT signal, count(DISTINCT request) FROM signs WHERE {last} GROUP BY signal"
        picked = (
            f"SELECT id FROM requests WHERE id IN (SELECT request FROM signs WHERE {last}"
            " AND signal = :signal)"
            f" AND id IN (SELECT request FROM visits WHERE {last} AND outcome = 'fetched')"
            " ORDER BY scatter(url || :first), url LIMIT :limit"
        )
        return {
            request
            for signal, count in self._db.execute(counts, given).fetchall()
            for (request,) in self._db.execute(
                picked, {**given, "signal": signal, "limit": min(most, -(-count // one_in))}
            )
        }

    def set_reused(self, visit: Visit, kept: Kept | None) -> None:
        """Record that a visit reused a kept reply or, with None, that it did not."""
        if kept is None:
            self._db.execute("DELETE FROM reuses WHERE visit = ?", (visit.id,))
        else:
            reuse = visit.id, self._run.id, kept.run, self.as_of(kept)
            self._db.execute("INSERT OR REPLACE INTO reuses VALUES (?, ?, ?, ?)", reuse)

    def wrongly_reused(self) -> list[Visit]:
        """The reused visits for which no trusted signal vouches any longer."""
        signals = _SIGNALS.format(request="page.request", source="reuses.source")
        rows = self._db.execute(
            f"{VISIT} WHERE id IN (SELECT id FROM reuses JOIN visits page ON id = visit"
            " WHERE reuses.run = :run AND outcome NOT NULL"
            f" AND NOT EXISTS ({signals} AND signal NOT IN (SELECT signal {_DISTRUSTED})))",
            self._given,
        )
        return list(map(Visit.of, rows))

    def distrust(self, signals: Iterable[str], url: str, seconds: float) -> None:
        """Distrust signals in this run, and in those that start within so many seconds."""
        now = self._run.started_at
        self._db.executemany(
            "INSERT INTO distrusted VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT DO UPDATE SET (at, until, url) = (?3, ?4, ?5) WHERE until < ?4",
            [(self._run.plan_digest, signal, now, now + seconds, url) for signal in signals],
        )

    def distrusted(self) -> list[Distrust]:
        """The signals that have hidden a change from this recipe, and are not yet trusted again."""
        rows = self._db.execute(f"SELECT signal, at, until, url {_DISTRUSTED} ORDER BY signal", self._given)
        return list(map(Distrust._make, rows))
