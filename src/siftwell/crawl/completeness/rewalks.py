"""Goes back to listings that may have hidden items: those whose items moved, and those that show too few.

When an item sells on page 1 while page 2 is yet to come, the first item of page 2 slips to page 1, unseen.
A total that drops shows that. With no total, pages are probed: asked for again, and compared. Probes get what
is left of the listing's spare requests, and go to pages that look odd, then to the first and the middle.

Sales can also empty the last pages, so that a listing falls short of its total or of its pager, as a blocked
one does. A probe tells them apart: after sales the total or the offer has shrunk too.
"""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice

from msgspec.structs import replace

from siftwell.crawl.completeness.splits import Splits
from siftwell.steps.listings import REPEATED, SPARE_REQUESTS, is_by_position
from siftwell.steps.marks import LINKS
from siftwell.steps.outcomes import Cause, Fault, Outcome
from siftwell.steps.page_numbers import is_numbered, turned
from siftwell.steps.reading import Shown
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.unproven import UnprovenReplies
from siftwell.store.walk import Motion, Walk, items_in
from siftwell.store.walks import Walks

MAX_WALKS = 2  # after the first
_AT_ONCE = 64
_UNLISTED = Fault(Cause.UNLISTED, "its listing was read again, and no longer leads to it")

Probe = Callable[[Visit], Awaitable[Shown | None]]


class Rewalks:
    def __init__(self, stored: StoredRun, journal: Journal, splits: Splits, probe: Probe) -> None:
        """`probe` asks for a page once more, and keeps nothing."""
        self._stored = stored
        self._recipe = stored.recipe
        self._journal = journal
        self._splits = splits
        self._probe = probe
        self._walks = Walks(stored)
        found, pending = journal.totals()
        self._may_have_old_tokens = found > pending  # the run goes on from an earlier call
        self._has_new_tokens = False
        self._owed = 0  # the requests of the session's check, which the first listings pay for

    async def begin(self) -> bool:
        """Check the listings that are not settled yet. True if that made any page pending."""
        if self._recipe.is_coded or not self._recipe.records:
            return False
        if self._renew_tokens():
            return True
        if self._recipe.crawl.login:
            self._owed = min(SPARE_REQUESTS, UnprovenReplies(self._journal).requests_spent())
        walks, is_begun = (walk for walk in self._walks if walk.is_steady is None), False
        while batch := list(islice(walks, _AT_ONCE)):
            is_begun |= any(await asyncio.gather(*map(self._settle, batch)))
        return is_begun

    def _renew_tokens(self) -> bool:
        if not (self._may_have_old_tokens or self._has_new_tokens):
            return False
        from siftwell.crawl.completeness import tokens

        if self._has_new_tokens:
            tokens.drop_replaced(self._stored, self._journal)
        self._has_new_tokens = self._may_have_old_tokens and tokens.renew(self._stored, self._journal)
        self._may_have_old_tokens = False
        return self._has_new_tokens

    async def _settle(self, walk: Walk) -> bool:
        """Probe one listing. True if it is to be walked again or split."""
        probes = SPARE_REQUESTS - walk.looks_past_its_end
        paid = max(0, min(probes, self._owed))
        probes, self._owed = probes - paid, self._owed - paid
        if probes > 0 and await self._look_past_gap(walk):
            probes -= 1
        has_moved = await self._has_moved(walk, probes)
        if self._stored.visit(walk.first.id).cause is Cause.UNLISTED:  # a stray part of another listing
            return False
        if has_moved and walk.walks < MAX_WALKS:
            self._walk_again(walk)
            return True
        self._journal.keep_walks(walk.first, walk.walks, not has_moved, walk.longest)
        self._drop_second_first_page(walk)
        return self._splits.halve_if_short(walk)

    def _walk_again(self, walk: Walk) -> None:
        """Start the listing afresh. Its later pages wait to be led to, since some may have ceased to be."""
        self._journal.keep_walks(walk.first, walk.walks + 1, None, max(walk.longest, walk.length))
        requests = self._walks.requests_of(walk)
        self._journal.walk_again(list(requests.values()))
        for visit in requests.values():
            if visit.parent in requests:
                self._journal.revise(visit, _UNLISTED)

    def _has_keys(self, walk: Walk) -> bool:
        """Whether each item of the listing is known by a key or by its link."""
        sets = self._recipe.steps.sets
        return all(name == LINKS or sets[name].key for name in walk.pages[0].shown.marks)

    def _drop_second_first_page(self, walk: Walk) -> None:
        """Drop /flats?page=1 where it repeats /flats, since with no key its rows would stand twice."""
        first, shown = walk.pages[0]
        if len(walk.pages) < 2 or self._has_keys(walk):
            return
        url = None if is_numbered(first.url) else turned(walk.pages[1].visit.url, -1)
        twin = self._stored.visit_of(url, step=first.step) if url else None
        is_apart = twin and twin.cause is Cause.READ and twin.id != first.id and twin.context == first.context
        if twin and is_apart and twin.parent and self._walks.shown(twin).marks == shown.marks:
            self._journal.revise(twin, REPEATED)

    async def _look_past_gap(self, walk: Walk) -> bool:
        """Look for items on the page after a next page that is dead or empty. True if it made a request."""
        gap, (last, shown) = walk.asked, walk.last
        is_in_doubt = shown.ahead < 2 and not (walk.counts or walk.ends_short)
        if not (gap and gap.message is None and is_in_doubt):
            return False
        url = turned(gap.url, 1)
        if not (url and (gap.cause is Cause.NOT_FOUND or self._may_be_notice(walk, gap))):
            return False
        beyond = await self._probe(replace(gap, url=url, request=0))
        if beyond and set(items_in(beyond)).difference(*walk.items):
            self._journal.keep_shown(last, replace(shown, ahead=2))
        return True

    def _may_be_notice(self, walk: Walk, empty: Visit) -> bool:
        """Whether the page after the last has no items, though it was offered or has a heading of its own."""
        last, shown = walk.last
        if empty.cause not in (Cause.EMPTY_PAGE, Cause.READ) or walk.comes_round or not walk.has_items(shown):
            return False
        if any(found.marked_empty for found in self._stored.result(empty).sets):
            return False
        if shown.onward or walk.stops_offering or not (empty.body and last.body):
            return bool(shown.onward)
        heading = self._stored.document(empty).root.select_one("h1")
        return heading is not None and heading.text not in self._stored.document(last).root.text

    async def _has_moved(self, walk: Walk, probes: int) -> bool:
        if len(walk.visits) < 2 or not walk.items[0]:
            return False
        can_slip = self._can_slip(walk)
        if walk.counts and walk.is_from_the_top:
            is_short = not walk.is_total_met
            has_dropped = any(count.has_dropped for count in walk.counts.values())
            if can_slip and (has_dropped or (is_short and walk.repeats)):
                return True
            if is_short and await self._states_less(walk):
                return True
            if walk.last.shown.totals if not is_short else not walk.thin:
                return False
        elif (place := walk.overreaching) is not None and (_is_cut_short(walk) or (can_slip and probes > 0)):
            if await self._has_shrunk(walk, place):
                return True
            probes -= 1
        if len(walk.pages) < 2 or not can_slip:
            return False
        return walk.is_scattered or await self._probes_show_motion(walk, probes)

    async def _states_less(self, walk: Walk) -> bool:
        """Whether the first page's total has dropped."""
        was, now = walk.pages[0].shown.totals, await self._look_at(walk.first)
        return now is not None and any(total < was.get(name, 0) for name, total in now.totals.items())

    async def _has_shrunk(self, walk: Walk, place: int) -> bool:
        """Whether that page has taken back its offer. If it is empty too, halving finds the new last page."""
        filled, empty = -1, place + 1
        while filled < place < empty:
            now = await self._look_at(walk.pages[place].visit)
            if not (now and walk.has_items(now, place)):
                empty = place
            elif walk.motion(place, now) is Motion.SURE or now.count < walk.pages[place].shown.count:
                return True
            else:
                filled = place
            place = (filled + empty) // 2
        return False

    async def _probes_show_motion(self, walk: Walk, probes: int) -> bool:
        filled = sum(map(bool, walk.items))
        overlaps = (
            walk.overlaps[:1] if self._has_keys(walk) else []
        )  # equal rows with no key may be two items
        places = list(dict.fromkeys([*walk.thin[:1], *overlaps, 0, (filled - 1) // 2 if filled > 3 else 0]))
        while places and probes > 0:
            place, probes = places.pop(0), probes - 1
            if (now := await self._look_at(walk.pages[place].visit)) is None:
                continue
            motion = walk.motion(place, now, is_overlapped=place in overlaps)
            if motion is Motion.MAYBE and probes > 0:
                # An advert is another one each time, while an item that has slipped up stays.
                again, probes = await self._look_at(walk.pages[place].visit), probes - 1
                motion = Motion.NONE if again and items_in(again) != items_in(now) else motion
            if motion is not Motion.NONE:
                return True
        return False

    async def _look_at(self, page: Visit) -> Shown | None:
        # A search that lives in the site's session has been forgotten by now.
        request = page.http_request()
        is_counted = self._recipe.steps[page.step].paginate and not request.after
        return await self._probe(page) if is_counted or not request.uses_session else None

    def _can_slip(self, walk: Walk) -> bool:
        """Whether items can slip between pages that can be probed. Under a cursor they cannot."""
        if walk.last.visit.http_request().repeats:  # the site keeps the place, so no page can be probed
            return False
        second = walk.visits[1]
        step = self._recipe.steps[second.step]
        return is_by_position(step, second.url) or bool(walk.counts and not step.paginate)


def _is_cut_short(walk: Walk) -> bool:
    """Whether the listing would fail as it stands, so that the bound on requests does not apply to it."""
    outcome = walk.landing.outcome if walk.landing else None
    return outcome in (Outcome.GONE, Outcome.FAILED) or (outcome is Outcome.FETCHED and walk.promises_more)
