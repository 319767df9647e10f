"""Ends a listing whose empty pages keep offering a next page.

An empty page may be a hole, so the listing's spare requests go to the pages after it. After a short page it
is very likely the end, and one of those requests is kept back as a probe:

    20 items, 20 items, empty, empty, empty      20 items, 7 items, empty, empty

`paginate` and forms carry the count of empty pages in each request. A link is only a URL, so there the count
is read off the page that led to it.
"""

from collections.abc import Callable

from siftwell.document import Document, visible_text
from siftwell.steps.edges import Way
from siftwell.steps.listings import empties_allowed, is_by_position
from siftwell.steps.marks import LINKS
from siftwell.steps.page_numbers import is_dated
from siftwell.steps.reading import Proof, Reading, Shown
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks

_NO_DIGITS = dict.fromkeys(b"0123456789")


class EmptyPages:
    def __init__(self, stored: StoredRun, walks: Walks) -> None:
        self._stored = stored
        self._walks = walks

    def is_end(self, visit: Visit, reading: Reading, document: Callable[[], Document]) -> bool:
        """Whether a page with no items ends its listing. Sets `shown.empties` if a link led to the page."""
        shown = reading.shown
        if not (shown and shown.onward) or shown.is_filtered or reading.proof is Proof.UNREAD:
            return False
        if visit.way is Way.LINK and not reading.in_listing:
            shown.empties = self._count(visit, shown, document)
        if shown.empties > empties_allowed(self._stored.recipe.crawl, shown):
            return visit.way is Way.LINK  # the reader has ended any other
        return shown.empties == 2 and not shown.is_sure and self._follows_short_page(visit)

    def _count(self, visit: Visit, shown: Shown, document: Callable[[], Document]) -> int:
        """How many empty pages stand in a row, up to this one. 0 if it is no empty page of a listing."""
        if is_dated(visit.url) or not (parent := self._parent_of(visit)):
            return 0
        before = self._walks.shown(parent)
        had_records = bool(before.marks.keys() - {LINKS})
        has_new_links = not set(shown.marks.get(LINKS, ())) <= set(before.marks.get(LINKS, ()))
        if not before.onward or (has_new_links and not had_records):
            return 0
        if before.empties or had_records or before.count > shown.count:
            return before.empties + 1
        # No page had items. If they differ, they hold what the recipe does not select, and more may follow.
        is_same = parent.body and _words(document()) == _words(self._stored.document(parent))
        return 2 if is_same else 0

    def _follows_short_page(self, visit: Visit) -> bool:
        """Whether this page and the empty one before it follow a short page. A cursor's pages never count."""
        pages = [visit]
        while len(pages) < 4 and (parent := self._parent_of(pages[-1])):
            pages.append(parent)
        if len(pages) < 4 or not is_by_position(self._stored.recipe.steps[visit.step], visit.url):
            return False
        last, before = map(self._walks.shown, pages[2:])
        return bool(before.onward) and last.count < before.count

    def _parent_of(self, visit: Visit) -> Visit | None:
        """The page that linked to it, past any redirects."""
        for _ in range(visit.hops + 1):
            if visit.parent is None:
                return None
            visit = self._stored.visit(visit.parent)
        return visit


def _words(page: Document) -> str:
    return visible_text(page.root).translate(_NO_DIGITS)
