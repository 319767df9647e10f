"""Where a listing ends: at a page that is empty, or that lists what an earlier page did.

Checking that a listing is whole may cost two requests, besides the one that finds its end. They go, in this
order, to looking past empty pages that offer a next one, to the check of a login's session, and to probes for
items that moved. With a login, the first of these leaves one request for the second.
"""

from typing import Protocol

from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.steps import Step
from siftwell.steps.edges import Edge, Way
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.page_numbers import is_numbered
from siftwell.steps.reading import Reading, Shown, Sign

EMPTY = Fault(Cause.EMPTY_PAGE, "it is empty, so paging ends")
REPEATED = Fault(Cause.REPEATED_PAGE, "it repeats an earlier page")
ASKED_TWICE = b"asked twice"  # a listing's mark: a request for one of its next pages failed
_HAD_ITEMS = b"items"  # a listing's mark: one of its pages had items
SPARE_REQUESTS = 2
_EMPTIES_WHEN_TOLD = 1000  # empty pages that are paged past while the reply says that there is more


def is_by_position(step: Step, url: str) -> bool:
    """Whether a later page is asked for by its number or offset, and not by a cursor."""
    return step.paginate.cursor is None if step.paginate else is_numbered(url) or "?" not in url


def empties_allowed(crawl: Crawl, shown: Shown) -> int:
    """How many empty pages in a row are paged past."""
    return _EMPTIES_WHEN_TOLD if shown.sign is Sign.FLAG else SPARE_REQUESTS - bool(crawl.login)


class Listing(Protocol):
    """What a listing's pages have shown, as one of them sees it."""

    def claim(self, mark: bytes) -> bool:
        """Note that this page shows the mark. False if another page showed it first."""

    def has(self, mark: bytes) -> bool: ...


def why_spent(listing: Listing, way: Way, reading: Reading) -> Fault | None:
    """Why a page lies past its listing's end, and so gives no rows and leads nowhere."""
    if not reading.in_listing:
        return None
    if reading.selected:
        listing.claim(_HAD_ITEMS)
    is_new = reading.listed is None or listing.claim(reading.listed)
    if way is not Way.NEXT or (reading.goes_on and is_new):
        return None
    is_empty = reading.listed is None or (not reading.selected and listing.has(_HAD_ITEMS))
    return EMPTY if is_empty else None if is_new else REPEATED


def is_wanted(listing: Listing, edge: Edge) -> bool:
    """False for a page that another page of the listing has asked for in its own way."""
    return edge.once is None or listing.claim(edge.once.encode())
