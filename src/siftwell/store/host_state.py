"""What a resumed run must know of its hosts: their cookies, their pauses and the search in a session."""

import re
import time

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import origin_of
from siftwell.store.journal import Journal
from siftwell.store.model import Cookie

_COOKIE_PLACE = lazy_regex(r";\s*(?:path|domain)=([^;]*)", re.I)


class HostState:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._db = journal.state.db

    def sessions(self) -> dict[str, int]:
        """By host, the listing whose search the site's session holds."""
        held = self._db.execute("SELECT host, listing FROM sessions WHERE run = ?", (self._journal.run.id,))
        return {host: listing for host, listing in held.fetchall() if self._journal.is_open(listing)}

    def keep_session(self, host: str, listing: int) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", (self._journal.run.id, host, listing)
        )
        # Before the search is sent, or a resumed run would page on in the one before it.
        self._journal.commit()

    def cookies(self) -> list[Cookie]:
        """Oldest first."""
        return [Cookie(*row) for row in self._db.execute("SELECT url, header FROM cookies ORDER BY rowid")]

    def keep_cookie(self, cookie: Cookie) -> None:
        if (log := self._journal.log) and log.redactor:
            log.redactor.note_cookie(cookie.header)
        name = ";".join([cookie.header.partition("=")[0].strip(), *_COOKIE_PLACE.findall(cookie.header)])
        self._db.execute(
            "INSERT OR REPLACE INTO cookies VALUES (?, ?, ?, ?)", (origin_of(cookie.url), name, *cookie)
        )

    def pauses(self) -> dict[str, float]:
        """The seconds that remain of the waits that hosts asked for."""
        return dict(self._db.execute("SELECT host, until - ?1 FROM pauses WHERE until > ?1", (time.time(),)))

    def keep_pause(self, host: str, seconds: float) -> None:
        self._db.execute("INSERT OR REPLACE INTO pauses VALUES (?, ?)", (host, time.time() + seconds))
        self._journal.commit()  # at once: a wait is just when people kill a run and start it again
