"""The signs that a listing has pages which were not read: past its last one, or in its midst."""

from collections.abc import Iterator
from enum import Enum, auto

from siftwell.base.terminal import counted
from siftwell.recipe.steps import Step
from siftwell.steps.listings import ASKED_TWICE, is_by_position
from siftwell.steps.outcomes import Outcome
from siftwell.steps.page_numbers import is_dated
from siftwell.steps.paging import is_offset
from siftwell.steps.reading import Proof, Shown
from siftwell.steps.scope import Scope
from siftwell.store.listed import StoredListing
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walk import Walk

_BETWEEN_FULL_PAGES = "has no items, though the pages before and after it have"


class Gap(Enum):
    """The ways in which a listing falls short. Each is told once, with a count."""

    NOT_TAKEN = auto()
    EARLY_END = auto()
    HOLE = auto()
    CUT = auto()
    STRETCHED = auto()
    MOVING = auto()
    SHORT = auto()
    NO_TOTAL = auto()
    REPEATS = auto()
    PLACE_LOST = auto()


class PageGaps:
    def __init__(self, stored: StoredRun, scope: Scope) -> None:
        self._stored = stored
        self._scope = scope

    def of(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        for check in (self._not_taken, self._early_ends, self._holes, self._lost_place, self._stretched):
            yield from check(step, walk)

    def _not_taken(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        last, shown = walk.last
        has_list = any(page.marks for _, page in walk.pages) or len(walk.pages) > 1 or step.follows_everything
        # Some sites offer a next page for ever, so on an empty page a mere link promises nothing.
        is_idle_offer = walk.is_past_its_items and shown.ahead < 2 and not shown.is_sure
        if shown.onward and not walk.asked and has_list and not is_idle_offer:
            why = self._why_not(step, shown)
            yield Gap.NOT_TAKEN, f"{last.source} offers a next page that was not taken: {why}."

    def _early_ends(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        """The signs that a listing goes on past the page where it seemed to end."""
        (last, shown), asked, landing = walk.last, walk.asked, walk.landing
        if landing and landing.outcome is Outcome.FETCHED and shown.onward and walk.promises_more:
            is_repeat = walk.comes_round
            what = "repeats an earlier page" if is_repeat else "has no items"
            hint = f' Does the site take "{step.paginate.param}"?' if is_repeat and step.paginate else ""
            yield (
                Gap.EARLY_END,
                f"{last.source} offers more pages, but {(asked or landing).source} {what}.{hint}",
            )
        if walk.has_given_out:
            empty = asked if asked and shown.marks else walk.first
            yield Gap.EARLY_END, f"{empty.source} had items, and has none now that it is asked for again."
        if asked and shown.ahead > 1 and not shown.onward:  # a probe found items on the page after it
            yield Gap.HOLE, f"{asked.source} {_BETWEEN_FULL_PAGES}."
        # A site that answers a POST with its first page may have dropped the search, and not reached its end.
        is_other_method = landing and landing.http_request().method != last.http_request().method
        if asked and asked.message and is_other_method and not walk.has_plain_end:
            yield (
                Gap.EARLY_END,
                f"The request after {last.source} was answered with a redirect to another page.",
            )
        if len(walk.pages) > 1 and walk.pages[-2].shown.ahead > 1 and not (shown.onward or landing):
            yield Gap.EARLY_END, f"{last.source} offers no next page, though the pager before it shows one."

    def _lost_place(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        last = walk.last.visit
        listing = StoredListing(self._stored.state, last.listing_id, last.id)
        if any(each.http_request().repeats for each in walk.visits[-2:]) and listing.has(ASKED_TWICE):
            yield (
                Gap.PLACE_LOST,
                f"The site keeps the place in {walk.first.source}, and a request for a next page failed or "
                "was cut off, so that page may have been skipped. Run again, without --retry-failed.",
            )

    def _stretched(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        """Pinned items in an offset that counts each page's items, and so grows too fast."""
        paginate = step.paginate
        if not (paginate and is_offset(paginate) and paginate.step is None):
            return
        if walk.pinned and not walk.pages[0].shown.onward:
            size = len(walk.items[0]) - len(walk.pinned)
            yield (
                Gap.STRETCHED,
                f"Every page of {walk.first.source} has the same {counted(len(walk.pinned), 'item')}, so "
                f'counting "{paginate.param}" by the items steps over others. Set paginate.step = {size}.',
            )

    def _holes(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        """Pages in mid-listing with no items or too few. An API that pages by cursor may filter some away."""
        filled = [place for place, (_, page) in enumerate(walk.pages) if walk.has_items(page)]
        for place in range(filled[0], filled[-1]) if filled else ():
            visit, page = walk.pages[place]
            is_thin = place in walk.thin
            if walk.has_items(page):
                if is_thin and not self._is_full(step, walk.first, visit):
                    usual = f"where the listing's other pages have {len(walk.items[0]):,}"
                    yield Gap.HOLE, f"{visit.source} has {counted(page.count, 'item')}, {usual}."
            elif (is_thin or _is_by_plain_position(step, visit.url)) and not self._is_explained(
                step, visit, page
            ):
                yield Gap.HOLE, f"{visit.source} {_BETWEEN_FULL_PAGES}."

    def _is_full(self, step: Step, model: Visit, page: Visit) -> bool:
        """Whether a page with few items holds as much as another, so that the recipe leaves the rest out."""
        from siftwell.steps.likeness import look_of, pattern_of_listing

        if any(each.is_filtered or each.skip for each in step.sets) or not (model.body and page.body):
            return True
        pattern = pattern_of_listing(step, self._stored.document(model))
        return pattern.is_full(look_of(self._stored.document(page)))

    def _is_explained(self, step: Step, visit: Visit, page: Shown) -> bool:
        """Whether the page's lack of items is explained, or is reported by another check."""
        results = self._stored.result(visit).sets
        marked = {found.name for found in results if found.marked_empty}
        is_marked = any(each.name in marked and each.empty for each in step.sets)
        is_skipped = any(found.rejections for found in results)
        return is_marked or is_skipped or page.is_filtered or visit.proof == Proof.UNREAD

    def _why_not(self, step: Step, shown: Shown) -> str:
        """Why the next page that a page offers was not asked for."""
        onward = shown.onward or ""
        if onward.startswith('"'):
            how = "paginate.cursor finds nothing" if step.paginate else "neither follow nor paginate uses it"
            return f"the reply has {onward}, and {how}"
        if not shown.onward_url:
            return f"it is {onward}, and no URL. Page by paginate, or in [crawl.browser]"
        if not self._scope.has_host(onward):
            return f"{onward} is on another host, which crawl.hosts can add"
        if not self._scope.admits(onward):
            return f"crawl.allow does not match {onward}"
        return f"the recipe does not lead to {onward}. Add follow or paginate, or follow = [] for one page"


def _is_by_plain_position(step: Step, url: str) -> bool:
    """Whether a page is cut from one long list, and so cannot be empty as a calendar's month can."""
    return is_by_position(step, url) and not is_dated(url)
