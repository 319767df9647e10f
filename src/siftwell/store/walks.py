"""Reads a run's listings back, each as the pages that were walked and the request that came after them.

A page's successor is the next page that `paginate` or a form asked for, or else the page that its next link
leads to. So a listing is the same thing however the recipe pages through it.
"""

from collections.abc import Iterator

import msgspec

from siftwell.steps.edges import Way
from siftwell.steps.marks import ItemMarker
from siftwell.steps.outcomes import Cause
from siftwell.steps.page_numbers import last_number
from siftwell.steps.reading import Shown
from siftwell.store.model import VISIT, Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walk import Walk, Walked

_decode = msgspec.msgpack.Decoder(Shown).decode


class Walks:
    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored
        self._db = stored.state.db
        self._run = stored.run.id
        self._marker = None if stored.recipe.is_coded else ItemMarker(stored.recipe)

    def __iter__(self) -> Iterator[Walk]:
        seen: set[int] = set()
        # In batches, since the caller may change these tables between two listings.
        query = "SELECT visit FROM shown NOT INDEXED WHERE visit > ? AND run = ? ORDER BY visit LIMIT 500"
        (after,) = self._db.execute("SELECT min(visit) - 1 FROM shown WHERE run = ?", (self._run,)).fetchone()
        while batch := self._db.execute(query, (after, self._run)).fetchall():
            for (after,) in batch:
                if after in seen:
                    continue
                first = self._stored.visit(after)
                if (
                    first.cause is Cause.READ
                    and first.way is not Way.NEXT
                    and (walk := self.from_(first, seen))
                ):
                    yield walk

    def shown(self, page: Visit) -> Shown:
        row = self._db.execute("SELECT data FROM shown WHERE visit = ?", (page.id,)).fetchone()
        if row and row[0]:
            return _decode(row[0])
        return Shown(self._marker.marks(self._stored.result(page)) if self._marker else {})

    def before(self, page: Visit) -> Visit | None:
        """The page of a listing that led to this one as its next."""
        if page.way is Way.NEXT and page.parent:
            return self._stored.visit(page.parent)
        row = self._db.execute(
            "SELECT id FROM shown JOIN visits ON id = visit"
            " WHERE shown.run = ? AND onward = ? AND step = ? AND context = ? AND cause = ?",
            (self._run, page.url, page.step, page.context, Cause.READ),
        ).fetchone()
        return row and self._stored.visit(row[0])

    def splits(self) -> Iterator[tuple[Visit, list[Visit]]]:
        """Each first page whose range was halved, and where the two halves led."""
        if not any(variable.split for variable in self._stored.recipe.vars.values()):
            return
        halves: dict[int, list[Visit]] = {}
        wholes = (
            f"SELECT id FROM visits WHERE run = page.run AND step = page.step AND cause = '{Cause.SPLIT}'"
        )
        for half in self._stored.visits_as_found(f"way = {Way.FIRST} AND parent IN ({wholes})"):
            halves.setdefault(half.parent or 0, []).append(self._stored.last_hop(half))
        yield from ((self._stored.visit(whole), pair) for whole, pair in halves.items() if len(pair) == 2)

    def from_(self, first: Visit, seen: set[int]) -> Walk | None:
        """The listing that starts there. None if it runs into a page that is `seen`, as ?page=1 does."""
        query = "SELECT walks, is_steady, longest FROM shown WHERE visit = ?"
        walks, is_steady, longest = self._db.execute(query, (first.id,)).fetchone() or (0, None, 0)
        is_steady = None if is_steady is None else bool(is_steady)
        walk = Walk([Walked(first, self.shown(first))], walks, is_steady, longest)
        own = {first.id}
        while asked := self._asked_after(walk, own):
            landing = self._stored.last_hop(asked)
            if landing.id in seen:
                return None
            if landing.id in own and landing is asked:
                break
            shown = self.shown(landing) if landing.cause is Cause.READ and landing.id not in own else None
            walk.comes_round = landing.id in own or landing.cause is Cause.REPEATED_PAGE
            if shown and shown.marks:
                walk.comes_round = shown.marks in (walk.pages[0].shown.marks, walk.last.shown.marks)
            if shown is None or walk.comes_round or not (shown.onward or walk.has_items(shown)):
                walk.asked, walk.landing = asked, landing
                own.update([landing.id] if shown else ())
                break
            walk.pages.append(Walked(landing, shown))
            own.add(landing.id)
        seen |= own - {first.id}
        return walk

    def requests_of(self, walk: Walk) -> dict[int, Visit]:
        """By id, the listing's pages, the redirects to them, and what its pager led to past its end."""
        found = {}
        for visit in walk.visits:
            found[visit.id] = visit
            while visit.hops and visit.parent:
                visit = self._stored.visit(visit.parent)
                found[visit.id] = visit
        url = walk.visits[-1].url
        if number := last_number(url):
            head, tail = url[: number.start(2)], url[number.end(2) :]
            query = f"{VISIT} WHERE url > ?1 AND url < ?1 || ':' AND run = ?2 AND step = ?3 ORDER BY id"
            for page in map(Visit.of, self._db.execute(query, (head, self._run, walk.first.step))):
                if page.parent in found and page.url.removeprefix(head).removesuffix(tail).isdecimal():
                    found[page.id] = page
        return found

    def _asked_after(self, walk: Walk, own: set[int]) -> Visit | None:
        """Adds the pages that `paginate` or a form led to, and gives the request that follows them."""
        page = walk.last.visit
        asked = None
        query = f"{VISIT} WHERE listing = ? AND way = {Way.NEXT} AND hops = 0 AND cause IS NOT ? ORDER BY id"
        for row in self._db.execute(query, (page.listing_id, Cause.UNLISTED)).fetchall():
            landing = self._stored.last_hop(later := Visit.of(row))
            if landing.cause is Cause.READ and landing.id not in own:
                walk.pages.append(Walked(landing, self.shown(landing)))
                own.add(landing.id)
                asked = None
            elif asked is None or asked.cause is Cause.REPEATED_PAGE:
                asked = later
        page, shown = walk.last
        if asked or not shown.onward:
            return asked
        row = self._db.execute(
            f"{VISIT} WHERE url = ? AND run = ? AND step = ? AND context = ? ORDER BY variant",
            (shown.onward, self._run, page.step, page.context),
        ).fetchone()
        return row and Visit.of(row)
