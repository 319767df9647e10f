"""The engine's reads and writes during one run. Nothing is durable until `commit`."""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple

from siftwell.base.urls import host_of
from siftwell.recipe.steps import SITEMAP
from siftwell.steps.edges import Edge, Links, Way
from siftwell.steps.outcomes import LIFE, Cause, Fault, Outcome, Round
from siftwell.steps.reading import Proof, Shown
from siftwell.store.events import Effort, EventLog
from siftwell.store.listed import StoredListing
from siftwell.store.model import VISIT, Ending, Kept, Run, Visit, encode_blob
from siftwell.store.state import StateFile
from siftwell.store.visits import request_id, result_id

# How far back to look for a page's last reply. A page that was absent for longer is fetched whole.
_RUNS_SEARCHED = 10
_ROWS_PER_FLUSH = 5000  # some 1,000 pages
_INTO_VISITS = (
    "INSERT OR IGNORE INTO visits (run, request, step, context, host, way, label, position, item, via,"
    " parent, rank, depth, hops, listing, origin)"
)
_ADD = f"{_INTO_VISITS} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ADD_URLS = "INSERT OR IGNORE INTO requests (url, variant) SELECT key, '' FROM json_each(?)"
_ADD_LINKS = f"""
{_INTO_VISITS} SELECT ?, requests.id, ?, ?, value, ?, '', NULL, NULL, ?, ?, ?, ?, ?, ?, ?
FROM json_each(?) CROSS JOIN requests ON url = key AND variant = ''"""
_ENDING = Ending.__struct_fields__
_END = f"UPDATE visits SET outcome = ?, {' = ?, '.join(_ENDING)} = ?, result = ? WHERE id = ?"
_WORDS = {cause: (rule.outcome.value, cause.value) for cause, rule in LIFE.items()}
# Not with IN, for which SQLite would build an index each time.
_SHARED = " OR ".join(f"cause = '{cause}'" for cause, rule in LIFE.items() if rule.is_shared)
_KEPT_ENDING = f"""
SELECT digest, fetched_at, {", ".join(_ENDING)} FROM visits LEFT JOIN bodies ON bodies.id = body
WHERE visits.id = ?"""
_KEPT = f"""
SELECT id FROM visits WHERE run = ?1 AND request = ?2 AND iif(
    run < ?3, body IS NOT NULL OR status IN (301, 308) AND cause = '{Cause.MOVED}',
    round >= ?4 AND (coalesce(body, location) NOT NULL OR outcome = 'gone' OR ?5 AND ({_SHARED}))
    AND NOT EXISTS (SELECT 1 FROM reuses WHERE visit = id)
)"""
# A page that was skipped by one of these may be wanted by another edge.
_BY_WAY = (Cause.NOT_A_PAGE, Cause.SET_ASIDE, Cause.UNLISTED)


class Ancestry(NamedTuple):
    """What a new visit takes from the one that led to it."""

    parent: int | None = None
    rank: int | None = None
    depth: int = 0
    hops: int = 0
    listing: int | None = None
    origin: int | None = None


class Journal:
    def __init__(self, state: StateFile, run: Run) -> None:
        self.state = state
        self.run = run
        self._db = state.db
        self._id = run.id
        self._raised: set[int] = set()  # pending visits whose copy in memory may be out of date
        earlier = self._db.execute(
            "SELECT id FROM runs WHERE id < ? AND fetch_digest = ? ORDER BY id DESC",
            (run.id, run.fetch_digest),
        )
        self._searched = [run.id] + [
            number
            for age, (number,) in enumerate(earlier)
            if age < _RUNS_SEARCHED or number >= run.reuse_from
        ]
        # In a new file, no visit has a reply waiting until a request is made for a second time.
        self._last_request: int = self._db.execute("SELECT coalesce(max(id), 0) FROM requests").fetchone()[0]
        self._has_repeats = self._last_request > 0
        self.log: EventLog | None = None  # only where something listens
        counted = self._db.execute("SELECT * FROM effort WHERE run = ?", (run.id,)).fetchone()
        self.effort = Effort(*counted[1:]) if counted else Effort()
        self._counted_at = time.monotonic()
        self._changes = 0  # SQLite's count at the last commit

    def commit(self, *, goes_on: bool = False) -> None:
        """With `goes_on`, a new transaction begins. Outside of one, each query would lock the file anew."""
        now = time.monotonic()
        self.effort.duration += now - self._counted_at
        self._counted_at = now
        if self._db.in_transaction and self._db.total_changes != self._changes:
            counts = self._id, *astuple(self.effort)
            self._db.execute("INSERT OR REPLACE INTO effort VALUES (?, ?, ?, ?, ?)", counts)
        self._db.commit()
        before, self._changes = self._changes, self._db.total_changes
        if goes_on:
            self._db.execute("BEGIN")
            if self._changes // _ROWS_PER_FLUSH > before // _ROWS_PER_FLUSH:
                self.state.wal.flush()

    # Adding visits

    def add_starts(self, starts: Iterable[Edge]) -> None:
        """Add the start pages, ranked in the order given. Their origins become the run's scope."""
        known = set()
        for rank, edge in enumerate(starts):
            host = host_of(edge.request.url)
            known.add(f"{edge.request.url.partition('//')[0]}//{host}")
            self.add(edge, host, Ancestry(rank=rank))
        self._db.execute("UPDATE runs SET origins = ? WHERE id = ?", (json.dumps(sorted(known)), self._id))

    @cached_property
    def origins(self) -> frozenset[str]:
        return self.state.origins(self._id)

    def add(self, edge: Edge, host: str, ancestry: Ancestry) -> bool:
        """Add an edge as a pending visit. Gives False if the run has that visit already."""
        position = edge.position and encode_blob(edge.position)
        own = (host, int(edge.way), edge.label, position, edge.item, edge.via, *ancestry)
        key = self._key(edge)
        is_added = self._db.execute(_ADD, key + own).rowcount > 0
        if key[1] > self._last_request:
            self._last_request = key[1]
        elif is_added:
            self._has_repeats = True
        return is_added

    def add_links(self, links: Links, hosts: dict[str, str], ancestry: Ancestry) -> Collection[str]:
        """As `add` for each URL in `hosts`, in two statements for all. Gives those that were new."""
        urls = msgspec.json.encode(hosts).decode()
        requests = self._db.execute(_ADD_URLS, (urls,))
        if requests.rowcount and requests.lastrowid:
            self._last_request = requests.lastrowid
        shared = self._id, links.step, links.context, int(links.way), links.via, *ancestry
        visits = self._db.execute(_ADD_LINKS, (*shared, urls))
        self._has_repeats |= visits.rowcount > requests.rowcount
        if visits.rowcount == len(hosts):
            return hosts
        newest = self._db.execute("SELECT url FROM visited ORDER BY id DESC LIMIT ?", (visits.rowcount,))
        return {url for (url,) in newest}

    def _key(self, edge: Edge) -> tuple[int, int, str, str]:
        request = edge.request
        variant = request.variant
        stored = request_id(self._db, request.url, variant, encode_blob(request) if variant else None)
        return self._id, stored, edge.step, edge.context

    def find(self, edge: Edge) -> Visit:
        query = f"{VISIT} WHERE run = ? AND request = ? AND step = ? AND context = ?"
        return Visit.of(self._db.execute(query, self._key(edge)).fetchone())

    def is_start(self, url: str) -> bool:
        query = "SELECT 1 FROM visited WHERE url = ? AND variant = '' AND run = ? AND parent IS NULL"
        return self._db.execute(query, (url, self._id)).fetchone() is not None

    def raise_to(self, edge: Edge, ancestry: Ancestry, *, by_depth: bool) -> Visit | None:
        """Give a known visit a higher way, an earlier rank or a shorter path, whichever edge came first.

        If it must be read again for that, or has been waiting for an edge, return it.
        """
        was = self.find(edge)
        is_higher = edge.way > was.way
        # A start page keeps its own place, though an earlier one links to it.
        may_move = ancestry.rank is not None and (was.way < Way.FIRST or edge.way is Way.FIRST)
        is_earlier = may_move and (was.rank is None or (ancestry.rank or 0) < was.rank)
        is_nearer = by_depth and ancestry.depth < was.depth
        if not (is_higher or is_earlier or is_nearer or was.cause is Cause.UNLISTED):
            return None
        self._db.execute(
            "UPDATE visits SET rank = ?, depth = min(depth, ?) WHERE id = ?",
            (ancestry.rank if is_earlier else was.rank, ancestry.depth, was.id),
        )
        if is_higher:
            position = edge.position and encode_blob(edge.position)
            self._db.execute(
                "UPDATE visits SET way = ?, label = ?, position = ?, listing = ?, origin = ? WHERE id = ?",
                (edge.way.value, edge.label, position, ancestry.listing, ancestry.origin, was.id),
            )
        if was.cause is None:
            self._raised.add(was.id)
            return None
        has_reply = was.body is not None or was.location is not None
        return self.reopen(was.id) if has_reply or was.cause in _BY_WAY else None

    # Asking again

    def visit(self, visit: int) -> Visit:
        return Visit.of(self._db.execute(f"{VISIT} WHERE id = ?", (visit,)).fetchone())

    def reopen(self, visit: int) -> Visit:
        """Make a visit pending again, to be read from its kept reply."""
        self._has_repeats = True
        self._db.execute(
            "UPDATE visits SET outcome = NULL, cause = NULL, target = NULL WHERE id = ?", (visit,)
        )
        return self.visit(visit)

    def forget_reply(self, visit: Visit) -> Visit:
        """Make a visit pending again, to be asked for anew."""
        self._db.execute(
            "UPDATE visits SET status = NULL, location = NULL, target = NULL, body = NULL"
            " WHERE run = ? AND request = ? AND location IS NOT NULL",
            (self._id, visit.request),
        )
        return self.reopen(visit.id)

    def reopen_failed(self) -> int:
        return self._ask_again("outcome = 'failed'", Round.FIRST)

    def begin_last_round(self, *, failures: bool, has_cookies: bool) -> int:
        """Reopen the visits whose cause earns them a second round."""
        count = 0
        for last in (Round.ONE_ATTEMPT, Round.ALL_ATTEMPTS):
            due = [
                f"'{cause}'"
                for cause, rule in LIFE.items()
                if rule.at_end is last and (has_cookies if rule.needs_cookies else failures)
            ]
            if due:
                count += self._ask_again(f"round = {Round.FIRST} AND cause IN ({', '.join(due)})", last)
        if failures:  # a site that is trying out two layouts may send the other one
            count += self._ask_again(f"round = {Round.FIRST} AND proof = {Proof.UNREAD}", Round.ONE_ATTEMPT)
        return count

    def _ask_again(self, condition: str, round_: Round) -> int:
        anew = (
            "UPDATE visits SET outcome = NULL, cause = NULL, status = NULL, location = NULL, target = NULL,"
            f" body = NULL, proof = NULL, round = {round_} WHERE outcome IS NOT NULL AND"
        )
        again = self._db.execute(
            f"{anew} run = ? AND {condition} RETURNING listing, request", (self._id,)
        ).fetchall()
        count = len(again)
        if self.log and count:
            self.log("ask_again", visits=count)
        # The site has forgotten a search by now, so it is made again before the pages that depend on it.
        for listing in {listing for listing, _ in again if listing is not None}:
            if self.visit(listing).http_request().uses_session:
                count += self._db.execute(f"{anew} id = ?", (listing,)).rowcount
        return count

    # What is pending

    def totals(self) -> tuple[int, int]:
        """How many visits the run has, and how many of them are pending. Both are read off an index."""
        count = "SELECT count(*) FROM visits WHERE run = ?1"
        found, pending = self._db.execute(
            f"SELECT ({count}), ({count} AND outcome IS NULL)", (self._id,)
        ).fetchone()
        return found, pending

    def fetched(self) -> int:
        query = (
            "SELECT count(DISTINCT request) FROM visits WHERE run = ? AND outcome = 'fetched' AND step != ?"
        )
        return int(self._db.execute(query, (self._id, SITEMAP)).fetchone()[0])

    def pending_hosts(self) -> Iterator[str]:
        # One index probe for each host, where DISTINCT would read every pending URL.
        host = ""
        while host := self._db.execute(
            "SELECT min(host) FROM visits WHERE run = ? AND host > ? AND outcome IS NULL", (self._id, host)
        ).fetchone()[0]:
            yield host

    def pending(self, host: str, after: int, limit: int) -> list[Visit]:
        rows = self._db.execute(
            f"{VISIT} WHERE id IN (SELECT id FROM visits INDEXED BY pending_visits"
            " WHERE run = ? AND host = ? AND outcome IS NULL AND id > ? ORDER BY id LIMIT ?) ORDER BY id",
            (self._id, host, after, limit),
        )
        return list(map(Visit.of, rows))

    def is_open(self, listing: int) -> bool:
        """Whether a page of the listing is pending."""
        pending = "SELECT 1 FROM visits WHERE outcome IS NULL AND"
        return bool(
            self._db.execute(f"{pending} id = ?1 UNION ALL {pending} listing = ?1", (listing,)).fetchone()
        )

    def pending_hop(self, listing: int) -> int | None:
        """The visit that a redirect in the listing leads to, if that is yet to be made."""
        query = "SELECT min(id) FROM visits WHERE outcome IS NULL AND listing = ? AND hops > 0"
        hop: int | None = self._db.execute(query, (listing,)).fetchone()[0]
        return hop

    def has_ended(self, url: str, variant: str) -> bool:
        query = "SELECT 1 FROM visited WHERE url = ? AND variant = ? AND run = ? AND outcome IS NOT NULL"
        return self._db.execute(query, (url, variant, self._id)).fetchone() is not None

    # Ending visits

    def end(self, visit: Visit, ending: Ending, result: bytes | None) -> bool:
        """Record how a visit ended. Gives False if `raise_to` changed it while it was under way."""
        cause, *rest = astuple(ending)
        stored = None if result is None else result_id(self._db, result, visit.request, self._searched[1:3])
        self._db.execute(_END, (*_WORDS[cause], *rest, stored, visit.id))
        if self.log:
            self._tell(visit, cause, ending.note, ending.location)
        if visit.id not in self._raised:
            return True
        self._raised.remove(visit.id)
        now = self.visit(visit.id)
        return (now.way, now.rank, now.depth) == (visit.way, visit.rank, visit.depth)

    def _tell(self, visit: Visit, cause: Cause, note: str | None, location: str | None = None) -> None:
        if self.log:
            outcome, why = _WORDS[cause]
            step = visit.step or None
            self.log(
                "outcome", url=visit.source, step=step, outcome=outcome, cause=why, note=note, to=location
            )

    def keep_shown(self, visit: Visit, shown: Shown | None) -> None:
        if shown is None:
            self._db.execute("UPDATE shown SET onward = NULL, data = NULL WHERE visit = ?", (visit.id,))
            return
        self._db.execute(
            "INSERT INTO shown (visit, run, onward, data) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET onward = ?3, data = ?4",
            (visit.id, self._id, shown.onward, encode_blob(shown)),
        )

    def keep_walks(self, first: Visit, walks: int, is_steady: bool | None, longest: int) -> None:
        query = "UPDATE shown SET walks = ?, is_steady = ?, longest = ? WHERE visit = ?"
        self._db.execute(query, (walks, is_steady, longest, first.id))

    def keep_proof(self, visit: Visit, proof: Proof | None) -> None:
        self._db.execute("UPDATE visits SET proof = ? WHERE id = ?", (proof and proof.value, visit.id))

    def revise(self, visit: Visit, fault: Fault) -> None:
        """Give a visit that has ended another cause, and take back its rows."""
        outcome = LIFE[fault.cause].outcome
        lost = (
            ""
            if outcome is Outcome.FETCHED
            else ", (body, location, target, proof) = (NULL, NULL, NULL, NULL)"
        )
        self._db.execute(
            f"UPDATE visits SET outcome = ?, cause = ?, note = ?, result = NULL{lost} WHERE id = ?",
            (outcome, *fault, visit.id),
        )
        self._tell(visit, *fault)

    def walk_again(self, pages: Sequence[Visit]) -> int:
        """Ask anew for a listing's pages. What they give then takes the place of what they gave."""
        listings = {(page.listing_id,) for page in pages}
        self._db.executemany("DELETE FROM listed WHERE listing = ?", listings)
        ids = ", ".join(str(each) for page in pages for each in (page.id, page.origin or page.id))
        return self._ask_again(f"id IN ({ids})", Round.ALL_ATTEMPTS)

    def set_target(self, visit: int, target: int) -> None:
        self._db.execute("UPDATE visits SET target = ? WHERE id = ?", (target, visit))

    def fail(self, visits: set[int], fault: Fault) -> None:
        self._db.executemany(
            "UPDATE visits SET outcome = ?, cause = ?, note = ?, location = NULL, target = NULL WHERE id = ?",
            [(Outcome.FAILED, *fault, visit) for visit in visits],
        )
        for visit in visits if self.log else ():
            self._tell(self.visit(visit), *fault)

    def skip(self, urls: Iterable[str], fault: Fault) -> int:
        """Skip the pending visits of these URLs, start pages aside, and give their number."""
        skip = (
            "UPDATE visits SET outcome = ?, cause = ?, note = ? WHERE run = ? AND outcome IS NULL"
            " AND parent IS NOT NULL AND request = (SELECT id FROM requests WHERE url = ? AND variant = '')"
            " RETURNING id"
        )
        skipped = [
            row for url in urls for row in self._db.execute(skip, (Outcome.SKIPPED, *fault, self._id, url))
        ]
        for (visit,) in skipped if self.log else ():
            self._tell(self.visit(visit), *fault)
        return len(skipped)

    def kept(self, visit: Visit) -> Kept | None:
        """The newest reply to this request.

        A visit that is being asked for again takes none from this run's first round. A reply that `refresh`
        reused counts only for the visit that it was reused for.
        """
        for run in self._searched if self._has_repeats else ():
            given = (run, visit.request, self.run.reuse_from, min(visit.round, 1), run == self._id)
            # Most requests have none, and a query costs by its columns even then.
            if found := self._db.execute(_KEPT, given).fetchone():
                digest, fetched_at, cause, *rest = self._db.execute(_KEPT_ENDING, found).fetchone()
                return Kept(found[0], run, Ending(Cause(cause or Cause.READ), *rest), digest, fetched_at)
        return None

    def listing_of(self, visit: Visit) -> StoredListing:
        return StoredListing(self.state, visit.listing_id, visit.id)
