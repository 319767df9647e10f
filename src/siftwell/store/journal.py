"""The engine's reads and writes during one run. Pauses aside, nothing is durable until `commit`."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import astuple

from siftwell.base.urls import host_of, origin_of
from siftwell.store.model import (
    ROBOTS_UNREADABLE,
    Cookie,
    Ending,
    Kept,
    Outcome,
    PageProgress,
    Role,
    Run,
    Task,
)
from siftwell.store.state import StateFile

# `pages.retry` is 1 while a page is due another go at the end, and one of these once it has been given that.
_ONE_ATTEMPT, _USUAL_ATTEMPTS = -1, -2
_TASK = (
    "SELECT id, url, roles, depth, hops, coalesce(series, id), via, status IS NOT NULL,"
    f" retry IS {_ONE_ATTEMPT} FROM pages"
)
_PROGRESS = PageProgress.__struct_fields__
_COOKIE_PATH = re.compile(r";\s*path=([^;]*)", re.I)
# How far back to look for a page's last reply. A page that was absent for longer is fetched whole.
_RUNS_SEARCHED = 10


class Journal:
    def __init__(self, state: StateFile, run: Run) -> None:
        self.state = state
        self.run = run
        self._db = state.db
        self._id = run.id
        self._widened: set[int] = set()  # pending pages whose Task may be out of date
        earlier = self._db.execute(
            "SELECT id FROM runs WHERE id < ? AND fetch_digest = ? ORDER BY id DESC",
            (run.id, run.fetch_digest),
        )
        self._earlier = [
            number
            for age, (number,) in enumerate(earlier)
            if age < _RUNS_SEARCHED or number >= run.reuse_from
        ]

    def commit(self) -> None:
        self._db.commit()

    def add_starts(self, starts: Iterable[tuple[str, str, int]]) -> None:
        """Add (url, host, roles), ranked in the order given."""
        self._db.executemany(
            "INSERT OR IGNORE INTO pages (run, url, host, roles, depth, hops, start_rank)"
            " VALUES (?, ?, ?, ?, 0, 0, ?)",
            ((self._id, *start, rank) for rank, start in enumerate(starts)),
        )
        hosts = json.dumps(list(self.pending_hosts()))
        self._db.execute("UPDATE runs SET start_hosts = ? WHERE id = ?", (hosts, self._id))

    @cached_property
    def start_hosts(self) -> frozenset[str]:
        (hosts,) = self._db.execute("SELECT start_hosts FROM runs WHERE id = ?", (self._id,)).fetchone()
        return frozenset(json.loads(hosts))

    def add(self, url: str, host: str, roles: int, depth: int, hops: int, via: int | None, by: Task) -> bool:
        """Add a URL that `by` led to; False if the run has it already."""
        return bool(
            self._db.execute(
                "INSERT OR IGNORE INTO pages (run, url, host, roles, depth, hops, series, via, parent)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (self._id, url, host, roles, depth, hops, by.series, via, by.id),
            ).rowcount
        )

    def widen(self, url: str, roles: int, depth: int | None) -> Task | None:
        """Give a known URL more roles or a shorter path. If its visit must be redone, return it."""
        changed = self._db.execute(
            "UPDATE pages SET roles = roles | :roles, depth = min(depth, coalesce(:depth, depth))"
            " WHERE run = :run AND url = :url AND (roles | :roles != roles OR depth > :depth)"
            " RETURNING id, outcome IS NULL, (body IS NOT NULL OR location IS NOT NULL"
            f" OR outcome = 'skipped' AND :roles & {Role.SITEMAP})",
            {"run": self._id, "url": url, "roles": roles, "depth": depth},
        ).fetchall()
        for page, is_pending, has_reply in changed:
            if is_pending:
                self._widened.add(page)
            elif has_reply:
                return self.reopen(page)
        return None

    def reopen(self, page: int) -> Task:
        """Make a page pending again, to be read from its kept reply."""
        self._db.execute("UPDATE pages SET outcome = NULL WHERE id = ?", (page,))
        return Task(*self._db.execute(f"{_TASK} WHERE id = ?", (page,)).fetchone())

    def forget_reply(self, url: str) -> Task:
        """Make a page pending again, to be asked for anew."""
        ((page,),) = self._db.execute(
            "UPDATE pages SET status = NULL, location = NULL WHERE run = ? AND url = ? RETURNING id",
            (self._id, url),
        ).fetchall()
        return self.reopen(page)

    def reopen_failed(self) -> int:
        return self._ask_again("outcome = 'failed'", retry="NULL")

    def reopen_for_retry(self, *, failures: bool, redirects: bool) -> int:
        """Reopen the pages that are due another go at the end. No page gets two."""
        has_had_retries = f"outcome = 'failed' AND NOT instr(note, '{ROBOTS_UNREADABLE}')"
        return self._ask_again(
            f"retry > 0 AND iif(outcome = 'failed', {failures:d}, {redirects:d})",
            retry=f"iif({has_had_retries}, {_ONE_ATTEMPT}, {_USUAL_ATTEMPTS})",
        )

    def _ask_again(self, condition: str, *, retry: str) -> int:
        query = (
            f"UPDATE pages SET outcome = NULL, status = NULL, location = NULL, retry = {retry}"
            f" WHERE run = ? AND {condition}"
        )
        return self._db.execute(query, (self._id,)).rowcount

    def totals(self) -> tuple[int, int]:
        """How many URLs the run has found, and how many of them are pending. Both are read off an index."""
        count = "SELECT count(*) FROM pages WHERE run = ?1"
        found, pending = self._db.execute(
            f"SELECT ({count}), ({count} AND outcome IS NULL)", (self._id,)
        ).fetchone()
        return found, pending

    def fetched(self) -> int:
        query = "SELECT count(*) FROM pages WHERE run = ? AND outcome = 'fetched' AND roles & ? = 0"
        return int(self._db.execute(query, (self._id, Role.SITEMAP)).fetchone()[0])

    def first_asked(self, task: Task) -> str:
        """The URL whose redirects led to this one."""
        url, page = task.url, task.id
        for _ in range(task.hops):
            query = "SELECT url, id FROM pages WHERE id = (SELECT parent FROM pages WHERE id = ?)"
            url, page = self._db.execute(query, (page,)).fetchone() or (url, page)
        return url

    def pending_hosts(self) -> Iterator[str]:
        # One index probe for each host, where DISTINCT would read every pending URL.
        host = ""
        while host := self._db.execute(
            "SELECT min(host) FROM pages WHERE run = ? AND host > ? AND outcome IS NULL", (self._id, host)
        ).fetchone()[0]:
            yield host

    def pending(self, host: str, after: int, limit: int) -> list[Task]:
        rows = self._db.execute(
            f"{_TASK} INDEXED BY pending_pages"
            " WHERE run = ? AND host = ? AND outcome IS NULL AND id > ? ORDER BY id LIMIT ?",
            (self._id, host, after, limit),
        )
        return [Task(*row) for row in rows]

    def end(self, task: Task, ending: Ending, result: bytes | None) -> bool:
        """Record a visit. False if the page was widened in the meantime."""
        self._db.execute(
            "UPDATE pages SET outcome = ?, note = ?, status = ?, retry = iif(retry < 0, retry, ?),"
            " location = ?, body = ?, content_type = ?, etag = ?, last_modified = ?, link = ?, matched = ?"
            " WHERE id = ?",
            (
                ending.outcome.value,
                ending.note,
                ending.status,
                int(ending.retry),
                ending.location,
                ending.body,
                ending.content_type,
                ending.etag,
                ending.last_modified,
                ending.link,
                ending.matched,
                task.id,
            ),
        )
        if result is not None:
            self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (task.id, result))
        elif task.seen:
            self._db.execute("DELETE FROM results WHERE page = ?", (task.id,))
        if task.id not in self._widened:
            return True
        self._widened.remove(task.id)
        now = self._db.execute("SELECT roles, depth FROM pages WHERE id = ?", (task.id,)).fetchone()
        return bool(now == (task.roles, task.depth))

    def fail(self, urls: Iterable[str], note: str) -> None:
        self._db.executemany(
            "UPDATE pages SET outcome = ?, note = ?, location = NULL WHERE run = ? AND url = ?",
            [(Outcome.FAILED, note, self._id, url) for url in urls],
        )

    def skip(self, urls: Iterable[str], note: str) -> int:
        """Skip those that are pending, start pages aside, and give their number."""
        return self._db.executemany(
            "UPDATE pages SET outcome = ?, note = ?"
            " WHERE run = ? AND url = ? AND outcome IS NULL AND start_rank IS NULL",
            [(Outcome.SKIPPED, note, self._id, url) for url in urls],
        ).rowcount

    def has_ended(self, url: str) -> bool:
        query = "SELECT 1 FROM pages WHERE run = ? AND url = ? AND outcome IS NOT NULL"
        return self._db.execute(query, (self._id, url)).fetchone() is not None

    def redirect_of(self, url: str) -> str | None:
        row = self._db.execute(
            "SELECT location FROM pages WHERE run = ? AND url = ? AND outcome = 'redirected'", (self._id, url)
        ).fetchone()
        return row[0] if row else None

    def keep_body(self, digest: bytes, fetched_at: float, packed: bytes) -> int | None:
        return self._db.execute(
            "INSERT INTO bodies VALUES (NULL, ?, ?, ?)", (digest, fetched_at, packed)
        ).lastrowid

    def kept(self, task: Task) -> Kept | None:
        """The newest reply that is kept for this URL."""
        for run in [self._id, *self._earlier] if task.seen else self._earlier:
            row = self._db.execute(
                "SELECT run, status, location, content_type, etag, last_modified, link, body,"
                " digest, fetched_at FROM pages LEFT JOIN bodies ON bodies.id = body"
                " WHERE run = ? AND url = ?"
                " AND (body IS NOT NULL OR run >= ? AND (location IS NOT NULL OR outcome = 'gone'))",
                (run, task.url, self.run.reuse_from),
            ).fetchone()
            if row:
                return Kept(*row)
        return None

    def repeats_in_series(self, task: Task, digest: bytes) -> bool:
        """Note what a page of a series holds; True if another page of it held the same."""
        ((first,),) = self._db.execute(
            "INSERT INTO series_pages VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET page = page RETURNING page",
            (self._id, task.series, digest, task.id),
        ).fetchall()
        return bool(first != task.id)

    def displace_sibling(self, task: Task, digest: bytes, note: str) -> bool:
        """Of two like pages that were asked for together, let the first stand, whichever arrived first."""
        series = (self._id, task.series, digest)
        later = self._db.execute(
            "UPDATE pages SET note = ?5 WHERE id > ?4 AND parent = (SELECT parent FROM pages WHERE id = ?4)"
            " AND id = (SELECT page FROM series_pages WHERE run = ?1 AND series = ?2 AND digest = ?3)"
            " RETURNING id",
            (*series, task.id, note),
        ).fetchall()
        if later:
            self._db.execute("DELETE FROM results WHERE page = ?", later[0])
            self._db.execute("INSERT OR REPLACE INTO series_pages VALUES (?, ?, ?, ?)", (*series, task.id))
        return bool(later)

    def series_holds(self, task: Task, digest: bytes) -> bool:
        query = "SELECT 1 FROM series_pages WHERE run = ? AND series = ? AND digest = ?"
        return self._db.execute(query, (self._id, task.series, digest)).fetchone() is not None

    def cookies(self) -> list[Cookie]:
        """Oldest first."""
        return [Cookie(*row) for row in self._db.execute("SELECT url, header FROM cookies ORDER BY rowid")]

    def keep_cookie(self, cookie: Cookie) -> None:
        path = _COOKIE_PATH.search(cookie.header)
        name = f"{cookie.header.partition('=')[0].strip()};{path[1] if path else ''}"
        self._db.execute(
            "INSERT OR REPLACE INTO cookies VALUES (?, ?, ?, ?)", (origin_of(cookie.url), name, *cookie)
        )

    def pauses(self) -> dict[str, float]:
        """The seconds that remain of the waits that hosts asked for."""
        return dict(self._db.execute("SELECT host, until - ?1 FROM pauses WHERE until > ?1", (time.time(),)))

    def keep_pause(self, host: str, seconds: float) -> None:
        self._db.execute("INSERT OR REPLACE INTO pauses VALUES (?, ?)", (host, time.time() + seconds))
        self.commit()  # at once: a wait is just when people kill a run and start it again

    def dump_progress(self) -> list[PageProgress]:
        query = f"SELECT {', '.join(_PROGRESS)} FROM pages WHERE run = ? ORDER BY id"
        return [PageProgress(*row) for row in self._db.execute(query, (self._id,))]

    def restore_progress(self, pages: Iterable[PageProgress], cookies: Iterable[Cookie]) -> None:
        self._db.executemany(
            f"INSERT OR REPLACE INTO pages (run, host, {', '.join(_PROGRESS)})"
            f" VALUES (?, ?{', ?' * len(_PROGRESS)})",
            ((self._id, host_of(page.url), *astuple(page)) for page in pages),
        )
        for cookie in cookies:
            self.keep_cookie(cookie)
