"""Ends a listing that is walked by links, where its empty pages keep offering a next page.

    /?page=3  has items      ?page=4  is empty, and its link is followed      ?page=5  is empty: the end

`paginate` and forms carry this count in each request. A link is only a URL, so the count is read off the page
that led to it.
"""

from siftwell.crawl.attempt import Attempt
from siftwell.document import Document, visible_text
from siftwell.steps.edges import Way
from siftwell.steps.listings import EMPTY, empties_allowed
from siftwell.steps.marks import LINKS
from siftwell.steps.page_numbers import is_dated
from siftwell.steps.reading import Proof, Reading
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks

_NO_DIGITS = dict.fromkeys(b"0123456789")


class EmptyPages:
    ENDING = EMPTY

    def __init__(self, stored: StoredRun, walks: Walks) -> None:
        self._stored = stored
        self._walks = walks

    def is_end(self, attempt: Attempt, reading: Reading) -> bool:
        """For a page with no items. It also counts the page, in what the page has shown."""
        visit, shown, recipe = attempt.visit, reading.shown, self._stored.recipe
        if not (shown and shown.onward and visit.way is Way.LINK) or reading.in_listing or shown.is_filtered:
            return False
        if reading.proof is Proof.UNREAD or is_dated(visit.url) or not (parent := self._parent_of(visit)):
            return False
        before = self._walks.shown(parent)
        had_records = bool(before.marks.keys() - {LINKS})
        has_new_links = not set(shown.marks.get(LINKS, ())) <= set(before.marks.get(LINKS, ()))
        if not before.onward or (has_new_links and not had_records):
            return False
        if before.empties or had_records or before.count > shown.count:
            shown.empties = before.empties + 1
        elif self._reads_as(attempt, parent):  # pages that differ may hold what the recipe does not select
            shown.empties = 2
        return shown.empties > empties_allowed(recipe.crawl, recipe.steps[visit.step], visit.url, shown)

    def _parent_of(self, visit: Visit) -> Visit | None:
        """The page that linked to it, past any redirects."""
        for _ in range(visit.hops + 1):
            if visit.parent is None:
                return None
            visit = self._stored.visit(visit.parent)
        return visit

    def _reads_as(self, attempt: Attempt, other: Visit) -> bool:
        """Whether two pages have the same words, numbers aside."""
        job, encoding = attempt.job, self._stored.recipe.crawl.encoding
        if other.body is None:
            return False
        own = Document(job.body, content_type=job.content_type, encoding=encoding)
        pages = own, self._stored.document(other)
        return len({visible_text(page.root).translate(_NO_DIGITS) for page in pages}) == 1
