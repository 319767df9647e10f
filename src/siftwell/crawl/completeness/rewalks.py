"""Goes back to listings that may have hidden items: those whose items moved, and those that show too few.

When an item sells on page 1 while page 2 is yet to come, the first item of page 2 slips to page 1, unseen.
A total that drops shows that. With no total, the first page and the middle one are asked for again.
"""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice

from msgspec.structs import replace

from siftwell.crawl.completeness.splits import Splits
from siftwell.steps.onward import is_numbered, page_after
from siftwell.steps.outcomes import Cause
from siftwell.steps.reading import Shown
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walk import Walk, items_in
from siftwell.store.walks import Walks

MAX_WALKS = 2  # after the first
_PROBES = 2  # for one listing
_AT_ONCE = 64

Probe = Callable[[Visit], Awaitable[Shown | None]]


class Rewalks:
    def __init__(self, stored: StoredRun, journal: Journal, splits: Splits, probe: Probe) -> None:
        """`probe` asks for a page once more, and keeps nothing."""
        self._stored = stored
        self._journal = journal
        self._splits = splits
        self._probe = probe

    async def begin(self) -> bool:
        """Whether any listing is to be walked again, whole or in halves."""
        if self._stored.recipe.is_coded or not self._stored.recipe.records:
            return False
        walks, is_begun = (walk for walk in Walks(self._stored) if walk.is_steady is None), False
        while batch := list(islice(walks, _AT_ONCE)):
            is_begun |= any(await asyncio.gather(*map(self._settle, batch)))
        return is_begun

    async def _settle(self, walk: Walk) -> bool:
        has_looked = await self._look_past_gap(walk)
        has_moved = await self._has_moved(walk, _PROBES - has_looked)
        if has_moved and walk.walks < MAX_WALKS:
            self._journal.keep_walks(walk.first, walk.walks + 1, None)
            pages = [visit for visit, _ in walk.pages] + ([walk.asked] if walk.asked else [])
            return self._journal.walk_again(pages) > 0
        self._journal.keep_walks(walk.first, walk.walks, not has_moved)
        return self._splits.halve_if_short(walk)

    async def _look_past_gap(self, walk: Walk) -> bool:
        """A next link that is dead ends the listing only if the page after that one is not there either."""
        gap, (last, shown) = walk.asked, walk.last
        is_in_doubt = shown.ahead < 2 and not (walk.counts or walk.ends_short or walk.walks)
        if not (gap and gap.cause is Cause.NOT_FOUND and gap.message is None and is_in_doubt):
            return False
        if not (url := page_after(gap.url)):
            return False
        beyond = await self._probe(replace(gap, url=url, request=0))
        if beyond and set(items_in(beyond)).difference(*walk.items):
            self._journal.keep_shown(last, replace(shown, ahead=2))
        return True

    async def _has_moved(self, walk: Walk, probes: int) -> bool:
        pages = walk.pages
        if len(pages) < 2 or not walk.items[0] or not self._is_by_position(walk):
            return False
        if walk.counts and walk.is_from_the_top:
            is_short = not walk.is_total_met
            if any(count.has_dropped for count in walk.counts.values()) or (is_short and walk.repeats):
                return True
            if is_short or walk.last.shown.totals:
                return False
        if walk.is_scattered:
            return True
        for place in (0, (len(pages) - 1) // 2)[: probes if len(pages) > 3 else 1]:
            visit = pages[place].visit
            # A search that lives in the site's session has been forgotten by now.
            is_counted = self._stored.recipe.steps[visit.step].paginate and not visit.http_request().after
            now = await self._probe(visit) if is_counted or not visit.http_request().uses_session else None
            if now and walk.has_moved(place, now):
                return True
        return False

    def _is_by_position(self, walk: Walk) -> bool:
        """A cursor names an item, and so does not slip. A place that the site keeps is gone for good."""
        if walk.last.visit.http_request().repeats:
            return False
        second = walk.pages[1].visit
        if paginate := self._stored.recipe.steps[second.step].paginate:
            return paginate.cursor is None
        return is_numbered(second.url) or bool(walk.counts) or "?" not in second.url
