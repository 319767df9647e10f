"""One listing as a run walked it, and what its pages show of whether all of it was seen."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from siftwell.steps.marks import LINKS, item_of
from siftwell.steps.outcomes import Cause, Outcome
from siftwell.steps.page_numbers import is_first
from siftwell.steps.reading import Shown, Sign
from siftwell.store.model import Visit

_SCATTERED_SHARE = 0.15  # promoted items repeat a few; an order that is not stable repeats a third
_USUAL_SIZE = 4  # pages with fewer items may all have one size by chance


class Motion(Enum):
    """Whether a page that is asked for again shows that items have moved."""

    NONE = auto()
    MAYBE = auto()
    SURE = auto()


class Walked(NamedTuple):
    visit: Visit
    shown: Shown


class Count(NamedTuple):
    """How many of a record set's items a listing showed, and how many it states."""

    seen: int
    stated: int
    has_dropped: bool  # a later page stated less, so items went while the listing was walked

    @property
    def is_met(self) -> bool:
        return self.seen >= self.stated


@dataclass
class Walk:
    pages: list[Walked]
    walks: int = 0  # how often it was walked again
    is_steady: bool | None = None  # whether its items stayed in their places; None until that is known
    longest: int = 0  # the most pages that it had in an earlier walk
    asked: Visit | None = None  # the request for the page after the last
    landing: Visit | None = None  # where that one's redirects end
    comes_round: bool = False  # the page after the last repeats an earlier one

    @property
    def first(self) -> Visit:
        return self.pages[0].visit

    @property
    def last(self) -> Walked:
        return self.pages[-1]

    @property
    def visits(self) -> list[Visit]:
        """Its pages, and the request after the last."""
        return [visit for visit, _ in self.pages] + ([self.asked] if self.asked else [])

    @cached_property
    def length(self) -> int:
        """How many pages it has, up to the last one with items."""
        return max((n for n, (_, page) in enumerate(self.pages, 1) if self.has_items(page)), default=0)

    @property
    def looks_past_its_end(self) -> int:
        """How many requests followed the first one that found no items."""
        return max(0, self.last.shown.empties + (self.asked is not None) - 1)

    @cached_property
    def counts(self) -> dict[str, Count]:
        """The count of each record set whose total the first page states."""
        counts = {}
        for name, stated in self.pages[0].shown.totals.items():
            seen = {
                mark for _, page in self.pages for mark in page.marks.get(name) or page.marks.get(LINKS, [])
            }
            totals = [page.totals[name] for _, page in self.pages if name in page.totals]
            counts[name] = Count(len(seen), min(stated, totals[-1]), any(b < a for a, b in pairwise(totals)))
        # One number on the page cannot be each record set's total, so it is held against them together.
        if len(counts) > 1 and len({count.stated for count in counts.values()}) == 1:
            name = max(counts, key=lambda each: counts[each].seen)
            return {name: counts[name]._replace(seen=sum(count.seen for count in counts.values()))}
        return counts

    def has_items(self, page: Shown, place: int | None = None) -> bool:
        """Whether a page has items of the kind that the first page has. A probed page needs its place."""
        first = self.pages[0].shown
        if LINKS in first.marks and page is not first and place != 0:  # a menu's links are on every page
            return not set(page.marks.get(LINKS, ())) <= set(first.marks[LINKS])
        return bool(page.marks.keys() & first.marks.keys())

    @property
    def lacks_only_a_dead_page(self) -> bool:
        """Whether a listing of links falls short by no more than its last page, which is gone."""
        missing = max((count.stated - count.seen for count in self.counts.values()), default=0)
        is_dead = self.landing is not None and self.landing.cause is Cause.NOT_FOUND
        return is_dead and LINKS in self.last.shown.marks and missing <= self.last.shown.count

    @property
    def is_from_the_top(self) -> bool:
        return is_first(self.first.url)

    @property
    def is_total_met(self) -> bool:
        return bool(self.counts) and all(count.is_met for count in self.counts.values())

    @property
    def ends_short(self) -> bool:
        """Whether the last page holds less than the one before it, as a last page does."""
        return len(self.pages) > 1 and self.last.shown.count < self.pages[-2].shown.count

    @property
    def stops_offering(self) -> bool:
        return not self.last.shown.onward and any(page.onward for _, page in self.pages)

    @property
    def has_plain_end(self) -> bool:
        """Whether it has ended, whatever the site answers past its last page."""
        if self.counts or self.last.shown.onward:
            return self.is_total_met
        return self.ends_short or self.stops_offering

    @property
    def is_past_its_items(self) -> bool:
        """Whether it began with items, and its last page has none."""
        return bool(self.pages[0].shown.marks) and not self.has_items(self.last.shown)

    @property
    def promises_more(self) -> bool:
        """Whether more than a bare next link says that there are further pages."""
        shown = self.last.shown
        is_within_first_pager = self.pages[0].shown.ahead >= len(self.pages) > 1
        ends_full = not self.ends_short and (is_within_first_pager or self.comes_round)
        return ends_full or shown.ahead > 1 or (shown.is_sure and not self.is_past_its_items)

    @property
    def has_given_out(self) -> bool:
        """Whether it ends in an empty page that had items in an earlier walk, and nothing else shows an end.

        Where no page offers a next one, one sale can empty the last page, so that much is allowed.
        """
        if self.walks and not self.length:
            return True
        is_empty = self.landing is not None and self.landing.outcome is Outcome.FETCHED
        has_end = self.has_plain_end or self.ends_short or self.is_past_its_items or self.comes_round
        return is_empty and not has_end and self.longest - self.length > (not self.last.shown.onward)

    @property
    def overreaching(self) -> int | None:
        """The place of the page whose offer reaches furthest, if that is past the last page with items.

        Many sites put a next link on every page, so on a short page a bare link does not count.
        """
        place = max(range(self.length), key=lambda at: at + self.pages[at].shown.ahead, default=0)
        page = self.pages[place].shown
        is_idle = page.ahead < 2 and not page.is_sure and (self.ends_short or self.is_past_its_items)
        return place if place + page.ahead >= self.length and not is_idle else None

    def may_end_in_a_dead_link(self, *, is_interlinked: bool) -> bool:
        """Whether a dead next link is harmless: after a short page, or if other pages link to the items."""
        shown = self.last.shown
        return (
            shown.ahead < 2
            and not shown.is_sure
            and (not shown.onward or self.ends_short or (is_interlinked and shown.marks.keys() <= {LINKS}))
        )

    @cached_property
    def items(self) -> list[list[int]]:
        """The items of each page, as numbers that stand for their keys."""
        return [items_in(page) for _, page in self.pages]

    @cached_property
    def pinned(self) -> set[int]:
        """The items that stand on every page."""
        full = [set(page) for page in self.items if page]
        return set.intersection(*full) if len(full) > 1 else set()

    @property
    def has_pinned_places(self) -> bool:
        """Whether three or more pages begin or end with the same item, which chance would not bring about."""
        pages = [page for page in self.items if page]
        if len(pages) < 3 or any(
            len(set(page)) < len(page) or set(page) <= self.pinned for page in pages[:-1]
        ):
            return False
        return any({page[edge] for page in pages} <= self.pinned for edge in (0, -1))

    @cached_property
    def repeats(self) -> int:
        counts = Counter(item for page in self.items for item in set(page) - self.pinned)
        return counts.total() - len(counts)

    @property
    def is_scattered(self) -> bool:
        """Whether items come again all over the listing. New items on top only push a few over each edge."""
        seen, scattered = set(self.items[0]), 0
        # ?page=1 may be the first page again, with another advert.
        is_twice = len(self.items) > 1 and 4 * len(seen.intersection(self.items[1])) >= 3 * len(seen)
        for page in self.items[1 + is_twice :]:
            own = [item for item in page if item not in self.pinned]
            first_new = next((place for place, item in enumerate(own) if item not in seen), len(own))
            scattered += sum(item in seen for item in own[first_new:])
            seen.update(own)
        return scattered > max(2, _SCATTERED_SHARE * len(seen))

    @cached_property
    def thin(self) -> list[int]:
        """The places of pages with half the items or fewer, where two or more others all have one number.

        Sizes of 20, 20, 3, 20 and 7 give the third page. Sizes of 20, 14, 3, 17 and 7 give none, as that site
        fills its pages as it likes. So does an API that says `has_more`.
        """
        sizes = [len(page) for page in self.items]
        end = max(self.length - 1, 0)
        usual = max(sizes[:end], default=0)
        thin = [at for at in range(1, end) if 2 * sizes[at] <= usual and sizes[at] < max(sizes[at:])]
        others = [sizes[place] for place in range(end) if place not in thin]
        is_regular = usual >= _USUAL_SIZE and len(others) >= 2 and set(others) == {usual}
        is_explained = any(page.is_filtered or page.sign is Sign.FLAG for _, page in self.pages)
        return thin if is_regular and not is_explained else []

    @cached_property
    def overlaps(self) -> list[int]:
        """The places of pages whose last item comes again on the next, unless every page's does."""
        pages = [own for page in self.items if (own := [each for each in page if each not in self.pinned])]
        if self.is_total_met or not self.repeats or any(len(set(page)) < len(page) for page in pages):
            return []
        places = [
            place
            for place, (page, later) in enumerate(pairwise(pages))
            if later[0] in page[1:]
            and page[page.index(later[0]) :] == later[: len(page) - page.index(later[0])]
        ]
        return places if len(places) < len(pages) - 1 else []

    def motion(self, place: int, now: Shown, *, is_overlapped: bool = False) -> Motion:
        """Compare a page with what it shows now, for items that slipped up to pages read already."""
        was, items = (
            [i for i in each if i not in self.pinned] for each in (self.items[place], items_in(now))
        )
        if now.ahead < self.pages[place].shown.ahead and self.has_items(now, place):  # fewer pages follow
            return Motion.SURE
        if is_overlapped and was == items:  # nothing new pushed those items on, so the order is not stable
            return Motion.SURE
        earlier = {item for page in self.items[: place + 1] for item in page}
        later = {item for page in self.items[place + 1 :] for item in page} - earlier
        fresh = [item for item in items if item not in earlier]
        if not fresh:
            return Motion.NONE
        moved_up = any(was.index(item) > at for at, item in enumerate(items) if item in was)
        is_reordered = len(later.intersection(fresh)) > max(1, len(items) / 4)
        if is_reordered or (items[-1] not in earlier and moved_up) or (place in self.thin and len(fresh) > 1):
            return Motion.SURE
        # These may be an advert that changes, or a new item, so they cause one further walk at most.
        ends_new = fresh == items[-len(fresh) :] and len(items) > 1
        is_pushed = self.repeats > 0 and len(fresh) < len(items)
        return Motion.MAYBE if not self.walks and (ends_new or is_pushed) else Motion.NONE


def items_in(page: Shown) -> list[int]:
    return [item_of(mark) for mark in max(page.marks.values(), key=len, default=[])]
